#pragma once

#include "linnet/serve/batcher.h"

namespace linnet::serve {

/// Clients say en-US where a model knows en.
inline std::string WithoutRegion(const std::string& language) {
  return language.substr(0, language.find_first_of("-_"));
}

/// What a request may choose. What it leaves empty is as the server's options say.
struct Choices {
  auto operator<=>(const Choices&) const = default;

  std::string language;
  std::string prompt;
  bool translate = false;
};

/// The one copy of a model, with its search and its workers. Any thread may use it.
class ServedModel {
 public:
  /// A frame classifier listens for its classes as wake words, unless the options ask for segments.
  ServedModel(std::string name, const std::string& file, const SearchOptions& options,
              Metrics& metrics);

  const std::string& Name() const { return name_; }
  /// Empty unless it listens for keywords.
  std::vector<std::string> WakeWords() const;
  bool Transcribes() const { return plan_->GetKind() != SearchPlan::Kind::kKeywords; }
  /// Their codes. Only a model with a decoder knows them.
  std::vector<std::string> Languages() const;

  /// Requests with equal choices get the same plan, and can so share a batch.
  PlanPointer PlanFor(const Choices& choices);
  /// Live audio has workers of its own, so that it does not wait behind uploads.
  Batcher& BatcherFor(bool is_live) { return is_live ? live_batcher_ : batcher_; }

 private:
  PlanPointer NewPlan(const Choices& choices) const;

  std::string name_;
  Model model_;
  SearchOptions options_;
  PlanPointer plan_;
  std::mutex mutex_;
  std::map<Choices, PlanPointer> chosen_plans_;
  Batcher batcher_;
  Batcher live_batcher_;
};

}  // namespace linnet::serve
