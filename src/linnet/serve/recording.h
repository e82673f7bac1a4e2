#pragma once

#include "linnet/api/result-stream.h"
#include "linnet/serve/network/network.h"
#include "linnet/serve/served-model.h"

namespace linnet::serve {

/// One client's audio on its way through a model's workers. Every protocol gets its words here.
/// Once the client has left, any call that would start work throws ClientLeft.
class Recording {
 public:
  struct Settings {
    int64_t rate = 0;
    /// Live audio has results and a partial one after each chunk, and other audio only at its end.
    bool is_live = false;
    double max_seconds = HUGE_VAL;
    Choices choices;
  };

  /// The model and the client must outlive this.
  Recording(ServedModel& model, const Settings& settings, Connection& client);

  /// Where all the audio is at hand, it comes here first. Audio that is too long is then refused
  /// before any work, and a hybrid model normalises it as it does a file.
  void Preview(std::span<const float> samples);
  /// One channel on Audio's scale.
  void Accept(std::span<const float> samples);
  void Finish();

  /// Those that have become final since the last call.
  std::vector<Result> TakeResults() { return std::exchange(results_, {}); }
  const std::string& PartialText() const { return partial_.text; }
  double Seconds() const { return static_cast<double>(accepted_) / rate_; }
  /// After Finish: the code of the language that was given or heard, or nothing.
  const std::string& Language() const { return language_; }

 private:
  void RequireWithinLimit(int64_t samples) const;
  void RunWaitingSamples(bool is_last);
  void Collect(bool is_last);

  PlanPointer plan_;
  Batcher& batcher_;
  Connection& client_;
  int rate_;
  bool is_live_;
  double max_seconds_;
  ResultStream stream_;
  int64_t previewed_ = 0;
  int64_t accepted_ = 0;
  std::vector<float> waiting_;
  std::vector<Result> results_;
  Result partial_;
  std::string language_;
};

/// The words of all of them.
std::vector<Word> WordsOf(std::span<const Result> results);

}  // namespace linnet::serve
