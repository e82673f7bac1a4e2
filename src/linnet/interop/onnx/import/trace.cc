// Tracing runs the graph on positions (frames.h), drafts layers for what it finds (translator.h),
// and then compares the model with a plain evaluation of the graph (self-check.h).
#include "linnet/interop/onnx/import/trace.h"

#include <algorithm>

#include "linnet/base/text.h"
#include "linnet/interop/onnx/import/cell-patterns.h"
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

bool LooksAcrossFrames(const Nnet& nnet) {
  const FrameContext context = nnet.GetContext();
  return context.past + context.future > 0 || context.by_state || context.whole ||
         !nnet.GetFrameMap().KeepsFrames();
}

class Importer {
 public:
  Importer(const onnx::ModelProto& model, const std::filesystem::path& folder,
           const OnnxHints& hints)
      : hints_(hints),
        walker_(model, folder, hints.drop_peak_floor),
        joined_(JoinCells(model)),
        ports_(model.graph(), walker_, hints, /*one_step=*/joined_.has_value()) {
    if (joined_) joined_walker_.emplace(*joined_, folder, hints.drop_peak_floor);
  }

  /// Tries each axis that may be time, and prefers one along which the graph looks across frames.
  /// If the batch were taken for time, any graph would seem to treat each frame on its own.
  Translation Translate() {
    std::optional<Translation> frame_by_frame;
    std::optional<Error> refusal;
    bool refusal_is_weak = true;
    for (const InputLayout& layout : ports_.Layouts()) {
      try {
        Translation translation = TranslateWithOrWithoutBatch(layout);
        if (LooksAcrossFrames(translation.model.nnet) ||
            (translation.model.frontend && !translation.model.frontend->IsSamples()))
          return translation;
        if (!frame_by_frame) frame_by_frame = std::move(translation);
      } catch (const Error& error) {
        if (layout.fixed_frames == 1 && (frame_by_frame || refusal)) continue;
        const bool is_weak = dynamic_cast<const NotTheTimeAxis*>(&error) != nullptr;
        if (refusal && (is_weak || !refusal_is_weak)) continue;
        refusal = is_weak ? Error("{}; --time-axis names the input's", error.what()) : error;
        refusal_is_weak = is_weak;
      }
    }
    if (refusal && ports_.MayTakeWindows())
      throw Error(
          "{}. If the graph takes one window of samples at a time, --window gives its length",
          refusal->what());
    if (refusal) throw Error(*refusal);
    return std::move(frame_by_frame).value();  // NOLINT(bugprone-unchecked-optional-access)
  }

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
    // Evaluating it first shows that the graph is sound, and which output is which.
    const auto constants =
        ports_.Inputs(layout, NoiseFrames(frames, layout.Width(), 1), GraphValue::Kind::kConstant);
    Translation translation{
        .layout = layout,
        .example_frames = frames,
        .roles = ports_.FindRoles(constants, walker_.Evaluate(constants, ports_.OutputNames()))};

    Require(!joined_ || !translation.roles.next_states.empty(),
            "the graph has a recurrent cell, but no output to carry each of its states");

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

    const int first = ChooseFrontend(draft, result, translation);
    translation.model.nnet = std::move(draft).ToNnet(first, result);
    Require(!translation.model.nnet.Empty() || first != NetworkDraft::kInput,
            "the graph computes nothing");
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
    if (!found && (width == 1 || hints_.hop > 0 || hints_.window > 0)) {
      found = {NetworkDraft::kInput, PlainFrontend("samples")};
      found->options.frame_samples = found->options.shift_samples = width;
    }
    translation.takes_samples = found.has_value();
    if (!found) return NetworkDraft::kInput;
    found->options.sample_frequency = hints_.sample_frequency;
    found->options.full_scale = hints_.full_scale;
    found->options.Check();
    translation.model.frontend = found->options;
    return found->layer;
  }

  const OnnxHints& hints_;
  GraphWalker walker_;
  // The translation goes through these, if the graph has cells. The check never does.
  std::optional<onnx::ModelProto> joined_;
  std::optional<GraphWalker> joined_walker_;
  GraphPorts ports_;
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
  Importer importer(proto, folder, hints);
  Translation translation = importer.Translate();
  const double difference =
      WithContext("the check of the import", [&] { return importer.Check(translation); });
  Model& model = translation.model;
  if (model.frontend) PlaceRows(hints, translation.layout.Width(), *model.frontend);
  return {std::move(model), difference, translation.takes_samples, translation.layout.fixed_frames};
}

}  // namespace linnet
