#pragma once

#include <optional>

#include "linnet/hmm/transition-model.h"
#include "linnet/io/tables/table-reader.h"

namespace linnet {

/// An utterance's entry in a table of posteriors or of alignments.
struct FrameTargets {
  /// In binary, an alignment of zeros has the bytes of posteriors whose frames are all empty.
  enum class Form : uint8_t { kPosteriors, kAlignment, kEither };

  Form form = Form::kEither;
  Posterior posteriors;
  std::vector<int> alignment;
};

void ReadValue(ValueSource& source, FrameTargets& value);

/// The frame trainers' targets. An alignment gives each frame its one class, with weight 1.
class TargetTable {
 public:
  /// With a `transition_model`, the table has alignments of its transition-ids.
  TargetTable(const std::string& rspecifier, const std::string& transition_model);

  /// Nothing if the key is absent.
  std::optional<Posterior> Find(const std::string& key);

  const std::string& Name() const { return table_.Name(); }
  std::string Where(std::string_view key) const { return table_.Where(key); }
  /// Whether ids that are too large for the network may be transition-ids.
  bool MayHoldTransitionIds() const { return !transitions_ && form_ == Form::kAlignment; }

 private:
  using Form = FrameTargets::Form;

  Posterior PosteriorsOf(const std::vector<int>& alignment) const;

  TableLookup<FrameTargets> table_;
  std::optional<TransitionModel> transitions_;
  Form form_ = Form::kEither;  // Of the latest entry that tells.
};

}  // namespace linnet
