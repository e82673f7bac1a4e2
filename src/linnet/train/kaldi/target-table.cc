#include "linnet/train/kaldi/target-table.h"

#include <algorithm>
#include <cstring>

namespace linnet {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kBinaryMark = "\0B"sv;

/// Both forms are a count of frames and then numbers, each after a byte with its size. An alignment
/// has one number for each frame. Posteriors have more, unless all their frames are empty.
bool HasOneNumberPerFrame(Input& input) {
  constexpr size_t kNumberBytes = 1 + sizeof(int32_t);
  const auto size_of_number = [&](size_t index) {
    return input.Peek(kBinaryMark.size() + index * kNumberBytes);
  };
  if (size_of_number(0) != sizeof(int32_t)) return false;
  size_t numbers = 0;
  int32_t frames = 0;
  if (size_of_number(1) != Input::kEnd) {
    const std::string_view start = input.Peeked(kBinaryMark.size() + kNumberBytes);
    std::memcpy(&frames, start.data() + start.size() - sizeof(frames), sizeof(frames));
  }
  for (; std::cmp_less(numbers, frames); ++numbers) {
    if (size_of_number(numbers + 1) != sizeof(int32_t)) return false;
  }
  const int next = size_of_number(numbers + 1);
  return next != sizeof(float) && next != sizeof(double);
}

bool StartsWithBracket(Input& input) {
  size_t ahead = 0;
  while (input.Peek(ahead) == ' ' || input.Peek(ahead) == '\t') ++ahead;
  return input.Peek(ahead) == '[';
}

}  // namespace

void ReadValue(ValueSource& source, FrameTargets& value) {
  using enum FrameTargets::Form;
  value = {};
  const bool is_binary = source.input.StartsWith(kBinaryMark);
  if (is_binary ? !HasOneNumberPerFrame(source.input) : StartsWithBracket(source.input)) {
    value.form = kPosteriors;
    ReadValue(source, value.posteriors);
    return;
  }
  ReadValue(source, value.alignment);
  const bool has_only_zeros = std::ranges::count(value.alignment, 0) == std::ssize(value.alignment);
  value.form = (is_binary && has_only_zeros) || value.alignment.empty() ? kEither : kAlignment;
}

TargetTable::TargetTable(const std::string& rspecifier, const std::string& transition_model)
    : table_(rspecifier) {
  if (transition_model.empty()) return;
  transitions_ = TransitionModel::Read(transition_model);
  form_ = Form::kAlignment;
}

std::optional<Posterior> TargetTable::Find(const std::string& key) {
  const FrameTargets* found = table_.Find(key);
  if (found == nullptr) return std::nullopt;
  FrameTargets targets = *found;
  if (targets.form != Form::kEither) {
    form_ = targets.form;
  } else if (form_ == Form::kEither) {
    // Another entry tells. If none does, they are posteriors, as Kaldi's trainers read them.
    const FrameTargets* other =
        table_.FindAny([](const FrameTargets& entry) { return entry.form != Form::kEither; });
    form_ = other != nullptr ? other->form : Form::kPosteriors;
  }
  return WithContext(Where(key), [&] {
    if (form_ == Form::kAlignment) return PosteriorsOf(targets.alignment);
    Require(!transitions_, "found posteriors, but --transition-model is for alignments");
    if (targets.form == Form::kEither) targets.posteriors.resize(targets.alignment.size());
    return std::move(targets.posteriors);
  });
}

Posterior TargetTable::PosteriorsOf(const std::vector<int>& alignment) const {
  Posterior posteriors;
  for (const int id : alignment)
    posteriors.push_back({{transitions_ ? transitions_->Of(id).pdf : id, 1.0F}});
  return posteriors;
}

}  // namespace linnet
