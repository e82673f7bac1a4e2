// Tracing runs the graph on positions (frames.h), drafts layers for what it finds (translator.h),
// and then compares the model with a plain evaluation of the graph (self-check.h).
#include "linnet/interop/onnx/import/trace.h"

#include <algorithm>

#include "linnet/audio/audio.h"
#include "linnet/base/text.h"
#include "linnet/interop/onnx/import/cell-patterns.h"
#include "linnet/interop/onnx/import/composites.h"
#include "linnet/interop/onnx/import/self-check.h"
#include "linnet/interop/onnx/import/spectrum-finder.h"
#include "linnet/interop/onnx/import/translator.h"

namespace linnet {
namespace {

/// The output's batch axis. The trace gives every entry the same positions; the check does not.
int BatchAxisOf(const Tensor& positions, const InputLayout& layout) {
  const int64_t batch = layout.Batch();
  for (int axis = 0; axis < positions.Rank() && batch > 1; ++axis) {
    if (positions.Size(axis) == batch &&
        Eq(positions, positions.Narrow(axis, 0, 1)).All().As<bool>())
      return axis;
  }
  return InputLayout::kNone;
}

/// Whether the model has windows, state or attention along its frames. No graph has those along its
/// batch, so they show that the right axis was taken for time.
bool FollowsTime(const Model& model) {
  if (model.frontend && !model.frontend->IsSamples()) return true;
  for (int index = 0; index < model.nnet.NumComponents(); ++index) {
    const Component& component = model.nnet.GetComponent(index);
    const FrameContext context = component.GetContext();
    if (component.GetFrameMap().pooled) continue;
    if (context.past + context.future > 0 || context.by_state || context.whole ||
        !component.GetFrameMap().KeepsFrames())
      return true;
  }
  return false;
}

/// A pooling shows less: a maximum over a whole value also runs along its batch.
int CountPoolings(const Model& model) {
  int count = 0;
  for (int index = 0; index < model.nnet.NumComponents(); ++index)
    count += model.nnet.GetComponent(index).GetFrameMap().pooled ? 1 : 0;
  return count;
}

bool TakesFirstFrame(const NetworkDraft& draft, int result) {
  const std::vector<int> uses = draft.CountUses(NetworkDraft::kInput, result);
  for (int layer = 0; layer <= result; ++layer) {
    if (uses[layer] > 0 && draft.IsFirstFrame(layer)) return true;
  }
  return false;
}

/// Why a layout has failed.
struct Refusal {
  Refusal(const Error& error, bool in_translation)
      : error(error),
        doubts_axis(dynamic_cast<const NotTheTimeAxis*>(&error) != nullptr ||
                    dynamic_cast<const ExampleTooLarge*>(&error) != nullptr),
        lacks_operation(dynamic_cast<const UnknownOperation*>(&error) != nullptr),
        in_translation(in_translation) {}

  /// Of two refusals that doubt their axes, the one that got further is more likely the true cause.
  bool SaysMoreThan(const Refusal& other) const {
    return other.doubts_axis && (!doubts_axis || (in_translation && !other.in_translation));
  }

  Error error;
  bool doubts_axis;  // It may only mean that another axis is time.
  bool lacks_operation;
  bool in_translation;  // The plain evaluation had no fault.
};

/// What has come of trying the layouts. It has a translation or a refusal.
struct Outcome {
  std::optional<Translation> translation;
  std::optional<Refusal> refusal;
  int possible_axis = InputLayout::kNone;  // With a refusal: an axis that --time-axis might name.
};

/// The layouts' results, for when none of them shows by itself which axis is time.
class Candidates {
 public:
  void Add(Translation translation) {
    const int poolings = CountPoolings(translation.model);
    if (poolings == 0 && !frame_by_frame_) {
      frame_by_frame_ = std::move(translation);
    } else if (poolings > (pooling_ ? CountPoolings(pooling_->model) : 0)) {
      pooling_ = std::move(translation);
    }
  }

  void Add(const InputLayout& layout, const Refusal& refusal) {
    if (layout.fixed_frames == 0 && refusal.in_translation && !refusal.doubts_axis)
      open_axis_is_refused_ = true;
    if (layout.fixed_frames == 1 && (frame_by_frame_ || refusal_)) return;
    if (!refusal_ || refusal.SaysMoreThan(*refusal_)) refusal_ = refusal;
  }

  Outcome Choose() && {
    if (pooling_) {
      const int axis = pooling_->layout.time_axis;
      if (open_axis_is_refused_) return {.refusal = refusal_, .possible_axis = axis};
      const bool has_rival = frame_by_frame_ && frame_by_frame_->layout.fixed_frames != 1;
      Require(!has_rival || !pooling_->takes_first_frame,
              "the graph takes the first entry along axis {} of its input, which may be a frame or "
              "an entry of a batch; --time-axis names the axis of time",
              axis);
      return {std::move(pooling_)};
    }
    if (!refusal_) return {std::move(frame_by_frame_)};
    Outcome outcome{.refusal = refusal_};
    if (frame_by_frame_ && refusal_->doubts_axis)
      outcome.possible_axis = frame_by_frame_->layout.time_axis;
    return outcome;
  }

 private:
  std::optional<Translation> frame_by_frame_;
  std::optional<Translation> pooling_;  // The one that pools most often.
  std::optional<Refusal> refusal_;
  bool open_axis_is_refused_ = false;  // For a cause that would stand if that axis were time.
};

class Importer {
 public:
  Importer(const onnx::ModelProto& model, const std::filesystem::path& folder,
           const OnnxHints& hints)
      : hints_(hints),
        walker_(model, folder, hints.drop_peak_floor),
        limit_(walker_.NumWeights()),
        joined_(JoinCells(model)),
        ports_(model.graph(), walker_, hints, /*one_step=*/joined_.has_value()) {
    if (joined_) joined_walker_.emplace(*joined_, folder, hints.drop_peak_floor);
  }

  /// Tries each axis that may be time, and prefers one along which the graph looks across frames.
  /// If the batch were taken for time, any graph would seem to treat each frame on its own.
  Outcome Translate() {
    Candidates candidates;
    for (const InputLayout& layout : ports_.Layouts()) {
      try {
        Translation translation = TranslateWithOrWithoutBatch(layout);
        if (FollowsTime(translation.model)) return {std::move(translation)};
        candidates.Add(std::move(translation));
      } catch (const Error& error) {
        candidates.Add(layout, Refusal(error, is_translating_));
      }
    }
    return std::move(candidates).Choose();
  }

  const GraphPorts& Ports() const { return ports_; }

  double Check(const Translation& translation) {
    return CheckAgainstGraph(translation, ports_, walker_);
  }

 private:
  /// An axis is a batch only if the graph treats each of its entries alike, and on its own.
  /// Otherwise it is part of a frame, if its size is fixed.
  Translation TranslateWithOrWithoutBatch(InputLayout layout) {
    Translation translation = TranslateLongEnough(layout);
    if (layout.Batch() == 1) return translation;
    if (!ports_.HasFixedBatch(layout)) {
      if (translation.output_batch_axis != InputLayout::kNone) return translation;
      throw NotTheTimeAxis(
          "the graph mixes the entries along its input's axis {}, which was taken for a batch",
          layout.batch_axis);
    }
    if (TreatsBatchAsModelDoes(translation, ports_, walker_)) return translation;
    layout.batch_axis = InputLayout::kNone;
    return TranslateLongEnough(layout);
  }

  Translation TranslateLongEnough(const InputLayout& layout) {
    constexpr int64_t kFirstLength = 48;  // The usual strides divide it.
    constexpr int64_t kLongest = kFirstLength << 10;
    for (int64_t frames = layout.fixed_frames > 0 ? layout.fixed_frames : kFirstLength;;
         frames *= 2) {
      try {
        return TranslateExample(layout, frames);
      } catch (const ExampleTooShort& error) {
        if (layout.fixed_frames > 0 || frames * layout.Width() >= kLongest * 4 ||
            frames >= kLongest)
          throw NotTheTimeAxis("{}", error.what());
      }
    }
  }

  Translation TranslateExample(const InputLayout& layout, int64_t frames) {
    is_translating_ = false;
    // Evaluating it first shows that the graph is sound, and which output is which.
    const auto constants =
        ports_.Inputs(layout, NoiseFrames(frames, layout.Width(), 1), GraphValue::Kind::kConstant);
    Translation translation{
        .layout = layout,
        .example_frames = frames,
        .roles = ports_.FindRoles(constants, walker_.Evaluate(constants, ports_.OutputNames()))};

    Require(!joined_ || !translation.roles.next_states.empty(),
            "the graph has a recurrent cell, but no output to carry each of its states");

    is_translating_ = true;
    NetworkDraft draft(layout.Width(), frames);
    Translator translator(draft, /*any_length=*/layout.fixed_frames == 0);
    const std::string& name = ports_.OutputNames()[translation.roles.result];
    GraphWalker& walker = joined_walker_ ? *joined_walker_ : walker_;
    const GraphValue output =
        walker.Walk(ports_.Inputs(layout, PositionsOf(draft, NetworkDraft::kInput),
                                  GraphValue::Kind::kPositions),
                    {name}, [&](const GraphNode& node, const GraphValues& inputs) {
                      return translator.Visit(node, inputs);
                    })[0];
    const std::string label = "the output " + Quoted(name);
    draft.SetOrigin(label);
    const int result = WithContext(label, [&] { return GatherOutput(output, draft, translation); });
    translation.needs_state = translator.UsesCaches() || joined_.has_value();
    translation.takes_first_frame = TakesFirstFrame(draft, result);

    const int first = ChooseFrontend(draft, result, translation);
    translation.model.nnet = std::move(draft).ToNnet(first, result);
    Require(!translation.model.nnet.Empty() || first != NetworkDraft::kInput,
            "the graph computes nothing");
    // The check sees only one frame of such a graph, and so could not show this.
    Require(layout.fixed_frames != 1 || !translation.model.nnet.GetFrameMap().pooled,
            "the graph takes one frame and no state, so its recurrent layer starts anew each time, "
            "and Linnet's do not");
    return translation;
  }

  static int GatherOutput(GraphValue output, NetworkDraft& draft, Translation& translation) {
    Require(output.kind == GraphValue::Kind::kPositions,
            "expected a value for each frame that is computed from the first input");
    translation.output_batch_axis = BatchAxisOf(output.tensor, translation.layout);
    if (translation.output_batch_axis != InputLayout::kNone)
      output.tensor = output.tensor.Narrow(translation.output_batch_axis, 0, 1);
    translation.output_time_axis = TimeAxisOf(draft, output.tensor);
    const Frames frames(draft, output, translation.output_time_axis, {});
    frames.RequireOrder();
    const int result = frames.Gather(frames.AllSources());
    if (translation.layout.fixed_frames == 0 && !draft[result].pooled && frames.NumRows() < 2)
      throw ExampleTooShort("it has only one of the frames");
    return result;
  }

  /// Returns the layer whose output it gives.
  int ChooseFrontend(const NetworkDraft& draft, int result, Translation& translation) const {
    const auto width = static_cast<int>(translation.layout.Width());
    std::optional<FoundFrontend> found = FindSpectrum(draft, result);
    if (!found &&
        (width == 1 || hints_.hop > 0 || hints_.window > 0 || ports_.Takes16BitSamples())) {
      found = {NetworkDraft::kInput, PlainFrontend("samples")};
      found->options.frame_samples = found->options.shift_samples = width;
    }
    translation.takes_samples = found.has_value();
    if (!found) return NetworkDraft::kInput;
    found->options.sample_frequency = hints_.sample_frequency;
    found->options.full_scale = ports_.Takes16BitSamples() ? Audio::kFullScale : hints_.full_scale;
    found->options.Check();
    translation.model.frontend = found->options;
    return found->layer;
  }

  const OnnxHints& hints_;
  GraphWalker walker_;
  ValueLimit limit_;
  // The translation goes through these, if the graph has cells. The check never does.
  std::optional<onnx::ModelProto> joined_;
  std::optional<GraphWalker> joined_walker_;
  GraphPorts ports_;
  bool is_translating_ = false;
};

/// Finds a flag that would get past a refusal, by trying those that were not given.
class Adviser {
 public:
  Adviser(const onnx::ModelProto& proto, const std::filesystem::path& folder,
          const OnnxHints& hints, const GraphPorts& ports)
      : proto_(proto), folder_(folder), hints_(hints), ports_(ports) {}

  /// A sentence to follow the refusal, or nothing.
  std::string Advice(const Refusal& refusal, int possible_axis) const {
    if (refusal.lacks_operation) return "";
    if (WorksWithoutPeakFloor()) {
      return ". The graph sets a floor under its loudest value, as librosa's top_db does, and "
             "--drop-peak-floor leaves that out";
    }
    if (ports_.MayTakeWindows())
      return ". If the graph takes one window of samples at a time, --window gives its length";
    const int axis = UntriedTimeAxis().value_or(possible_axis);
    if (axis == InputLayout::kNone) return "";
    return fmt::format(". If axis {0} of the input is time, --time-axis={0} says so", axis);
  }

 private:
  std::optional<Translation> Try(const OnnxHints& hints) const {
    try {
      return Importer(proto_, folder_, hints).Translate().translation;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  bool WorksWithoutPeakFloor() const {
    bool has_maximum = false;
    ForEachNode(proto_.graph(), [&](const onnx::NodeProto& node) {
      if (node.op_type() == "ReduceMax") has_maximum = true;
    });
    OnnxHints other = hints_;
    other.drop_peak_floor = true;
    return has_maximum && !hints_.drop_peak_floor && Try(other).has_value();
  }

  /// An axis of a fixed size along which the graph looks across frames.
  std::optional<int> UntriedTimeAxis() const {
    if (hints_.time_axis >= 0 || hints_.window > 0) return std::nullopt;
    const std::vector<InputLayout> tried = ports_.Layouts();
    const Sizes& shape = ports_.DeclaredShape();
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] == 1 || std::ranges::count(tried, axis, &InputLayout::time_axis) > 0)
        continue;
      OnnxHints other = hints_;
      other.time_axis = axis;
      const std::optional<Translation> translation = Try(other);
      if (translation && FollowsTime(translation->model)) return axis;
    }
    return std::nullopt;
  }

  const onnx::ModelProto& proto_;
  const std::filesystem::path& folder_;
  const OnnxHints& hints_;
  const GraphPorts& ports_;
};

/// The check has cut its samples into rows that do not overlap. A recording's rows may.
void PlaceRows(const OnnxHints& hints, int64_t row_samples, FrontendOptions& frontend) {
  if (row_samples == 1) {
    Require(
        hints.hop == 0 && hints.pad_left == 0,
        "--hop and --pad-left are for a graph that takes windows, and this one takes a recording");
    return;
  }
  Require(hints.hop > 0,
          "the graph takes windows of {} samples; --hop says how far apart they "
          "start, and --pad-left how many zeros come before the first sample",
          row_samples);
  frontend.shift_samples = hints.hop;
  frontend.pad_left = hints.pad_left;
  frontend.Check();
}

}  // namespace

ImportedGraph TraceGraph(const onnx::ModelProto& proto, const std::filesystem::path& folder,
                         const OnnxHints& hints) {
  const bool is_quantized = CheckQuantization(proto.graph());
  Importer importer(proto, folder, hints);
  Outcome outcome = importer.Translate();
  if (const std::optional<Refusal>& refusal = outcome.refusal) {
    const Adviser adviser(proto, folder, hints, importer.Ports());
    throw Error("{}{}", refusal->error.what(), adviser.Advice(*refusal, outcome.possible_axis));
  }
  Translation& translation =
      outcome.translation.value();  // NOLINT(bugprone-unchecked-optional-access)
  const double difference =
      WithContext("the check of the import", [&] { return importer.Check(translation); });
  Model& model = translation.model;
  if (model.frontend) PlaceRows(hints, translation.layout.Width(), *model.frontend);
  return {std::move(model), difference, translation.takes_samples, translation.layout.fixed_frames,
          is_quantized};
}

}  // namespace linnet
