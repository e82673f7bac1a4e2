// The writing half of stored-form.h.
#include "linnet/io/matrix-io.h"
#include "linnet/io/quantized-matrix.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/file/low-precision.h"
#include "linnet/nnet/file/stored-form.h"
#include "linnet/nnet/registry.h"

namespace linnet {
namespace {

/// `outer` is the tensors' prefix of the component that holds the network, if any does.
void WriteNetwork(Writer& writer, const Nnet& nnet, const StoringOptions& options,
                  const std::string& outer);

class FieldWriter final : public Fields {
 public:
  /// `taps` are those of a convolution, and 0 for any other component.
  FieldWriter(Writer& writer, StoringOptions options, std::string prefix, int taps)
      : writer_(writer), options_(std::move(options)), prefix_(std::move(prefix)), taps_(taps) {}

  void Visit(const Setting& option) override {
    if (!option.IsWritten()) return;
    Token(option.name);
    Value(option.name, option.target);
  }
  void Token(std::string_view token) override { writer_.WriteToken(token); }
  void Value(std::string_view /*name*/, Target target) override {
    TaggedValues::WriteValue(writer_, target);
  }
  void Network(std::string_view name, Nnet& nnet) override {
    writer_.SetOneLine(false);
    WriteNetwork(writer_, nnet,
                 {options_.precision, /*takes_features=*/true, options_.needs_more_bits},
                 fmt::format("{}{}.", prefix_, name));
    writer_.SetOneLine(writer_.Sink() != nullptr);
  }
  void Counts(std::string_view name, CuMatrix<double>& counts, Shape /*shape*/) override {
    WriteTensor(name, [&](Writer& to) { WriteMatrix(to, counts); });
  }
  void NewLine() override { writer_.WriteText("\n"); }

  void Param(std::string_view name, Parameter& parameter, Shape shape, Initializer /*initializer*/,
             const UpdateRule& /*rule*/) override {
    const ConstMatrixView value = parameter.Value();
    Require(AllFinite(value), "'{}' holds NaN or infinity, so the model is not written", name);
    if (shape.form == Shape::Form::kVectors && writer_.Sink() != nullptr && value.NumRows() > 1) {
      WriteTensor(name, [&](Writer& to) { WriteMatrix(to, value); });
    } else if (shape.form == Shape::Form::kVectors) {
      for (int row = 0; row < value.NumRows(); ++row)
        WriteTensor(name, [&](Writer& to) { WriteVector(to, value.Rows(row, 1)); });
    } else if (value.Empty()) {
      WriteMatrix(writer_, value);
    } else {
      const Precision precision = options_.precision.value_or(parameter.file_precision);
      WriteTensor(name, [&](Writer& to) {
        if (!TryWriteQuantized(to, value, precision)) WriteMatrix(to, value);
      });
    }
  }

 private:
  void WriteTensor(std::string_view name, FunctionRef<void(Writer&)> write) {
    writer_.WriteTensor(prefix_ + std::string(name), write);
  }

  bool TryWriteQuantized(Writer& to, ConstMatrixView value, Precision precision) const {
    // A smaller matrix saves nothing, and each of its weights counts for more.
    constexpr int kFewestWeights = 8192;
    if (precision == Precision::kFp32 || value.Size() < kFewestWeights) return false;
    const CuMatrix<float> floats(value, Device::Cpu());
    if (precision == Precision::kFp16 || (options_.needs_more_bits && options_.needs_more_bits()))
      return TryWriteFp16Matrix(to, floats);
    taps_ > 0 ? WriteInt8Filters(to, floats, taps_) : WriteInt8Matrix(to, floats);
    return true;
  }

  Writer& writer_;
  StoringOptions options_;
  std::string prefix_;
  int taps_;
};

void WriteHeader(Writer& writer, const Component& component) {
  const ComponentKind& kind = component.GetKind();
  writer.WriteToken(kind.marker);
  if (kind.IsEesen()) {
    writer.WriteToken("<InputDim>");
    writer.WriteInt(component.InputDim());
    writer.WriteToken(kind.eesen_size_token);
  }
  writer.WriteInt(component.OutputDim());
  if (!kind.IsEesen()) writer.WriteInt(component.InputDim());
  if (!component.Name().empty()) {
    writer.WriteToken(kNameTag);
    writer.WriteToken(component.Name());
  }
  writer.WriteText("\n");
}

void WriteNetwork(Writer& writer, const Nnet& nnet, const StoringOptions& options,
                  const std::string& outer) {
  const bool keeps_first = options.precision == Precision::kInt8 && options.takes_features;
  const int in_float = keeps_first ? FirstProductOnRawFeatures(nnet) : -1;
  // Without its tensors, a component takes one line.
  const bool is_short = writer.Sink() != nullptr;
  writer.WriteTokenLine("<Nnet>");
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const Component& component = nnet.GetComponent(index);
    const int number = options.first_number + index;
    const bool is_in_branch =
        is_short && !nnet.CanCutBefore(index) && !nnet.CanCutBefore(index + 1);
    if (is_in_branch) writer.WriteText("  ");
    writer.SetOneLine(is_short);
    WriteHeader(writer, component);
    StoringOptions own = options;
    if (index == in_float) own.precision = Precision::kFp32;
    FieldWriter fields(writer, own, fmt::format("{}{}.", outer, number),
                       component.GetTraits().filter_taps);
    WithContext(ComponentLabel(index, component.Marker()), [&] { component.Inspect(fields); });
    writer.SetOneLine(false);
    if (is_short) {
      writer.WriteText(fmt::format("# {}{}\n", outer, number));
    } else if (!component.GetKind().IsEesen()) {
      writer.WriteTokenLine(kEndOfComponent);
    }
  }
  writer.WriteTokenLine("</Nnet>");
}

}  // namespace

void WriteNnet(Writer& writer, const Nnet& nnet, const StoringOptions& options) {
  WriteNetwork(writer, nnet, options, /*outer=*/"");
}

}  // namespace linnet
