#pragma once

#include <map>
#include <string>
#include <vector>

#include "linnet/base/function-ref.h"

namespace linnet {

/// Gathers what is wrong with the data, so that one run names it all.
class DataProblems {
 public:
  /// Something that stops the run.
  void AddError(std::string message) { errors_.push_back(std::move(message)); }
  void AddErrorsOf(const DataProblems& other) {
    errors_.insert(errors_.end(), other.errors_.begin(), other.errors_.end());
  }
  /// Runs `work`, and keeps its Error. False if there was one.
  bool Try(FunctionRef<void()> work);
  /// An utterance that training goes on without.
  void Skip(const std::string& reason, std::string which) {
    skipped_[reason].push_back(std::move(which));
  }

  /// Warns of the skipped utterances if `warns`, and throws if there are errors.
  void Report(bool warns) const;

 private:
  std::vector<std::string> errors_;
  std::map<std::string, std::vector<std::string>> skipped_;
};

}  // namespace linnet
