#pragma once

#include "linnet/data/data-listing.h"
#include "linnet/decode/full/kneser-ney.h"
#include "linnet/decode/ngram-model.h"

namespace linnet {

/// nnet-lm: builds, converts and measures n-gram models.
class LmJob {
 public:
  void Register(Options& options);
  /// Whether there is work to do even without a model to write.
  bool Measures() const { return !held_out_.empty(); }
  void Run(const Options& given, const std::string& source,
           const std::optional<std::string>& target);

 private:
  bool WritesArpa(const std::string& target) const;
  NgramModel ReadOrBuild(const Options& given, const std::string& source,
                         const std::string& target) const;

  KneserNeyOptions smoothing_;
  std::string prune_;
  TextOptions text_;
  std::string split_ = "train";
  std::string format_ = "auto";
  std::string held_out_;
};

}  // namespace linnet
