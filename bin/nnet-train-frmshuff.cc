#include "linnet/app/kaldi/frame-trainers.h"

int main(int argc, char** argv) {
  return linnet::RunFrameTrainer(linnet::FrameTrainer::kFrmshuff, argc, argv);
}
