#include "linnet/train/kaldi/example-reader.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/log.h"
#include "linnet/model/model.h"

namespace linnet {
namespace {

using Skip = UtteranceCounts::Skip;

constexpr std::string_view kKeysAdvice = "give the tables the same keys as the features";

using FeatureTable = TableReader<CuMatrix<float>>;

template <typename T>
std::unique_ptr<TableLookup<T>> OpenIfNamed(const std::string& rspecifier) {
  return rspecifier.empty() ? nullptr : std::make_unique<TableLookup<T>>(rspecifier);
}

void RequireEveryFrame(const Nnet& nnet, std::string_view name) {
  Require(nnet.GetFrameMap().KeepsFrames(),
          "{} changes the number of frames, but Kaldi's trainers need an output for each. "
          "nnet-train trains such a network.",
          name);
}

Nnet ReadTransform(const std::string& file, const Nnet& nnet) {
  RequireEveryFrame(nnet, "the model");
  if (file.empty()) return Nnet();
  Nnet transform = Model::Read(file, nnet.GetDevice()).nnet;
  Require(transform.Empty() || transform.OutputDim() == nnet.InputDim(),
          "{}: the transform has {} outputs, but the model takes {}", file, transform.OutputDim(),
          nnet.InputDim());
  RequireEveryFrame(transform, file);
  return transform;
}

void RequireWeight(float weight) {
  Require(weight >= 0 && std::isfinite(weight),
          "found the weight {}, expected a finite one of 0 or more", weight);
}

}  // namespace

void Example::MoveFrames(int first, int count, Batch& batch) {
  batch.features.AppendRows(features.View().Rows(first, count));
  std::move(targets.begin() + first, targets.begin() + first + count,
            std::back_inserter(batch.targets));
  batch.weights.insert(batch.weights.end(), weights.begin() + first,
                       weights.begin() + first + count);
}

void UtteranceCounts::CountSkipped(Skip kind, std::string_view key, std::string_view reason,
                                   std::string_view advice) {
  LINNET_WARN("Skipping utterance '{}': {}", key, reason);
  ++(kind == Skip::kNoTargets ? no_targets_ : other_);
  ++advice_counts_[std::string(advice)];
}

std::string UtteranceCounts::Summary() const {
  return fmt::format("Done {} files, {} with no tgt_mats, {} with other errors.", used_,
                     no_targets_, other_);
}

void UtteranceCounts::Review(std::string_view features) const {
  Require(used_ + Skipped() > 0, "{} is empty, or holds no frames to use", features);
  if (Skipped() * 10 <= used_ + Skipped()) return;
  const auto commonest =
      std::ranges::max_element(advice_counts_, {}, [](const auto& entry) { return entry.second; });
  const std::string message =
      fmt::format("{} of the {} utterances of {} were skipped; to use {} of them, {}", Skipped(),
                  used_ + Skipped(), features, commonest->second, commonest->first);
  Require(used_ > 0, "{}", message);
  LINNET_WARN("{}", message);
}

ExampleReader::ExampleReader(const std::string& features, const std::string& targets,
                             const ExampleOptions& options, const Nnet& nnet)
    : options_(options),
      transform_(ReadTransform(options.feature_transform, nnet)),
      transform_pass_(transform_),
      input_dim_(transform_.Empty() ? nnet.InputDim() : transform_.InputDim()),
      output_dim_(nnet.OutputDim()),
      features_name_(features),
      features_(std::make_unique<FeatureTable>(features)),
      targets_(targets.empty() ? nullptr
                               : std::make_unique<TargetTable>(targets, options.transition_model)),
      frame_weights_(OpenIfNamed<std::vector<float>>(options.frame_weights)),
      utt_weights_(OpenIfNamed<float>(options.utt_weights)) {}

bool ExampleReader::Next(Example& example) {
  while (features_->Next()) {
    if (Load(example)) return true;
  }
  return false;
}

void ExampleReader::Reopen() { features_ = std::make_unique<FeatureTable>(features_name_); }

int ExampleReader::AddWhole(Example& example, Batch& batch) {
  Transform(example);
  counts_.CountUsed();
  batch.keys.push_back(example.key);
  example.MoveFrames(0, example.Length(), batch);
  return example.Length();
}

bool ExampleReader::Load(Example& example) {
  example.key = features_->Key();
  std::swap(example.features, features_->Value());
  std::optional<Posterior> targets =
      targets_ ? targets_->Find(example.key) : Posterior(example.Length());
  if (!targets) {
    counts_.CountSkipped(Skip::kNoTargets, example.key,
                         fmt::format("{} has no targets for it", targets_->Name()),
                         fmt::format("make the keys of the targets in {} match", targets_->Name()));
    return false;
  }
  example.targets = std::move(*targets);
  if (example.Length() > options_.max_frames) {
    counts_.CountSkipped(Skip::kOther, example.key,
                         fmt::format("its {} frames are over --max-frames", example.Length()),
                         "raise --max-frames");
    return false;
  }
  if (!LoadWeights(example) || !CutToShortest(example)) return false;
  WithContext(features_->Where(), [&] { CheckFeatures(example.features, input_dim_); });
  if (targets_) WithContext(targets_->Where(example.key), [&] { CheckTargets(example); });
  return true;
}

bool ExampleReader::LoadWeights(Example& example) {
  const std::vector<float>* per_frame =
      frame_weights_ ? frame_weights_->Find(example.key) : nullptr;
  const float* whole = utt_weights_ ? utt_weights_->Find(example.key) : nullptr;
  if ((frame_weights_ && per_frame == nullptr) || (utt_weights_ && whole == nullptr)) {
    counts_.CountSkipped(Skip::kOther, example.key, "it has no weights", kKeysAdvice);
    return false;
  }
  example.weights = per_frame != nullptr ? *per_frame : std::vector<float>(example.Length(), 1);
  if (per_frame != nullptr)
    WithContext(frame_weights_->Where(example.key),
                [&] { std::ranges::for_each(*per_frame, RequireWeight); });
  if (whole == nullptr) return true;
  WithContext(utt_weights_->Where(example.key), [&] { RequireWeight(*whole); });
  for (float& weight : example.weights) weight *= *whole;
  return true;
}

bool ExampleReader::CutToShortest(Example& example) {
  const auto [shortest, longest] = std::minmax(
      {int64_t{example.Length()}, std::ssize(example.targets), std::ssize(example.weights)});
  if (shortest == 0 || (longest > shortest && longest - shortest >= options_.length_tolerance)) {
    counts_.CountSkipped(
        Skip::kOther, example.key,
        fmt::format("it has {} frames, {} targets and {} weights", example.Length(),
                    example.targets.size(), example.weights.size()),
        "make the targets at the features' frame rate, or raise --length-tolerance");
    return false;
  }
  example.features.Assign(example.features.View().Rows(0, static_cast<int>(shortest)));
  example.targets.resize(shortest);
  example.weights.resize(shortest);
  return true;
}

void ExampleReader::CheckTargets(Example& example) const {
  const std::string_view advice =
      targets_->MayHoldTransitionIds()
          ? ". For alignments of transition-ids, give --transition-model."
          : "";
  for (auto& frame : example.targets) {
    for (const auto& [id, value] : frame) {
      Require(id >= 0 && id < output_dim_,
              "found the target {}, expected 0 to {}, as the network has {} outputs{}", id,
              output_dim_ - 1, output_dim_, advice);
      Require(std::isfinite(value), "found the target value {}, expected a finite number", value);
    }
    if (frame.size() < 2) continue;
    // Of a repeated id, the last counts.
    const auto id_of = &std::pair<int, float>::first;
    std::ranges::reverse(frame);
    std::ranges::stable_sort(frame, {}, id_of);
    frame.erase(std::ranges::unique(frame, {}, id_of).begin(), frame.end());
  }
}

void ExampleReader::Transform(Example& example) {
  if (transform_.Empty()) return;
  example.features.Assign(
      transform_pass_.Forward(example.features, SequenceLayout::Single(example.Length())));
}

}  // namespace linnet
