#include "linnet/app/kaldi/sequence-trainers.h"

int main(int argc, char** argv) {
  return linnet::RunSequenceTrainer(linnet::SequenceTrainer::kMpe, argc, argv);
}
