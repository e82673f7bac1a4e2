#include "linnet/model/task.h"

#include "linnet/matrix/ops/basic.h"
#include "linnet/model/model.h"

namespace linnet {
namespace {

bool HasOneLogit(const Symbols& symbols, Task::Kind kind) {
  return kind == Task::Kind::kFrameClasses && symbols.Size() == 1;
}

Task::Kind KindInFile(const Model& model) {
  using enum Task::Kind;
  const Symbols& symbols = model.symbols;
  if (model.decoder) return kAttentionDecoder;
  if (model.transducer) return kTransducer;
  if (model.hybrid) return kHybrid;
  if (symbols.Empty()) return kPlainOutputs;
  if (symbols.HasBlank()) return kCtc;
  const bool is_detector = symbols.Size() == 1 || symbols.Find(Symbols::kNone);
  return is_detector && !model.nnet.GetFrameMap().pooled ? kFrameClasses : kUtteranceLabels;
}

}  // namespace

Task Task::Of(const Model& model) { return Of(model, KindInFile(model)); }

Task Task::Of(const Model& model, Kind kind) {
  return {.kind = kind,
          .output = model.nnet.LastTraits().output,
          .has_frames = !model.nnet.GetFrameMap().pooled,
          .has_one_logit = HasOneLogit(model.symbols, kind)};
}

Symbols Task::ClassesOf(const Symbols& symbols, Kind kind) {
  if (!HasOneLogit(symbols, kind)) return symbols;
  return Symbols({std::string(Symbols::kNone), symbols.Names()[0]});
}

bool Task::LossReplacesLastComponent() const {
  if (HasDecoder()) return false;
  if (has_one_logit) return output == OutputKind::kSeparateProbabilities;
  return output == OutputKind::kProbabilities || output == OutputKind::kLogProbabilities;
}

void Task::ToLogProbabilities(MatrixView outputs) const {
  constexpr double kLeastProbability = 1e-30;
  if (IsTransducer()) return;
  // Several classes may hold at once in a frame, but symbols and labels exclude each other.
  const bool has_sigmoids =
      kind == Kind::kFrameClasses && output == OutputKind::kSeparateProbabilities;
  if (has_one_logit && !has_sigmoids) Activate(BasicActivation::kSigmoid, outputs, outputs);
  if (has_one_logit || has_sigmoids || output == OutputKind::kProbabilities) {
    Log(outputs, kLeastProbability, outputs);
  } else {
    Activate(BasicActivation::kLogSoftmax, outputs, outputs);
  }
}

}  // namespace linnet
