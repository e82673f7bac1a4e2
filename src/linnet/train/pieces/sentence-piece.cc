// The module that liblinnet opens for --units=pieces.
#include <sentencepiece_processor.h>
#include <sentencepiece_trainer.h>

#include <stdexcept>

#include "linnet/train/word-pieces.h"

namespace {

class Sentences final : public sentencepiece::SentenceIterator {
 public:
  explicit Sentences(const std::vector<std::string>& all) : all_(all) {}

  bool done() const override { return next_ == all_.size(); }
  void Next() override { ++next_; }
  const std::string& value() const override { return all_[next_]; }
  sentencepiece::util::Status status() const override { return {}; }

 private:
  const std::vector<std::string>& all_;
  size_t next_ = 0;
};

void Check(const sentencepiece::util::Status& status) {
  if (!status.ok()) throw std::runtime_error("SentencePiece: " + status.ToString());
}

}  // namespace

extern "C" linnet::PieceLearner LinnetLearnPieces;

void LinnetLearnPieces(const std::vector<std::string>& sentences, int count,
                       std::vector<std::string>& pieces) {
  // One thread gives the same pieces each time. The text is normalised already.
  const std::string options = "--vocab_size=" + std::to_string(count) +
                              " --hard_vocab_limit=false --character_coverage=1 "
                              "--normalization_rule_name=identity --bos_id=-1 --eos_id=-1"
                              " --num_threads=1 --max_sentence_length=1000000 --minloglevel=2";
  Sentences iterator(sentences);
  std::string model;
  Check(sentencepiece::SentencePieceTrainer::Train(options, &iterator, &model));
  sentencepiece::SentencePieceProcessor processor;
  Check(processor.LoadFromSerializedProto(model));
  for (int id = 0; id < processor.GetPieceSize(); ++id) {
    if (!processor.IsUnknown(id)) pieces.push_back(processor.IdToPiece(id));
  }
}
