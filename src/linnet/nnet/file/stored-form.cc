#include "linnet/nnet/file/stored-form.h"

#include "linnet/base/text.h"
#include "linnet/io/matrix-io.h"
#include "linnet/io/quantized-matrix.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/file/low-precision.h"
#include "linnet/nnet/registry.h"

namespace linnet {
namespace {

constexpr std::string_view kEndOfComponent = "<!EndOfComponent>";
constexpr std::string_view kPrototypeHint =
    " If this is a prototype, nnet-initialize makes a model of it.";

Nnet ReadNetwork(Reader& reader, int depth, std::optional<Device> for_inference_on = {});

class FieldReader final : public Fields {
 public:
  FieldReader(Reader& reader, int depth, std::optional<Device> for_inference_on)
      : reader_(reader), depth_(depth), for_inference_on_(for_inference_on) {}

  void Visit(const Setting& option) override {
    if (!option.IsForPrototypes()) options_.Add(option.name, option.target, option.IsRequired());
  }

  void EndOptions() override {
    reader_.Located([&] {
      options_.Read(reader_);
      // A tag that follows may also be a tensor's name, or belong to the next component.
      if (reader_.AtTag() && !IsMarker(reader_.PeekToken()) &&
          options_.Resembles(reader_.PeekToken())) {
        options_.RefuseNext(reader_, "the rest of the component");
      }
    });
    options_.RequireComplete();
  }

  void Token(std::string_view token) override {
    reader_.Located([&] { reader_.ExpectToken(token); });
  }

  void Value(std::string_view name, Target target) override {
    ReadField(name, [&] { TaggedValues::ReadValue(reader_, name, target); });
  }

  void Param(std::string_view name, Parameter& parameter, Shape shape, Initializer /*initializer*/,
             const UpdateRule& /*rule*/) override {
    const bool in_int8 = reader_.IsBinary() && reader_.Source().StartsWith(kInt8Matrix);
    if (in_int8) parameter.PreferPrecision(Precision::kInt8);
    ReadField(name, [&] {
      if (in_int8 && shape.is_factor && for_inference_on_) {
        PackInt8(shape, *for_inference_on_, parameter);
        return;
      }
      parameter.Reset(shape.form == Shape::Form::kMatrix ? Matrix<float>(shape).TakeBuffer()
                                                         : Vectors(shape));
    });
  }

  void Counts(std::string_view name, CuMatrix<double>& counts, Shape shape) override {
    ReadField(name, [&] { counts = Matrix<double>(shape); });
  }

  Reader* Reading() override { return &reader_; }

  void Network(std::string_view /*name*/, Nnet& nnet) override {
    Require(depth_ < kDeepestNesting, "networks are nested more than {} deep", kDeepestNesting);
    nnet = reader_.Located([&] { return ReadNetwork(reader_, depth_ + 1); });
  }

 private:
  void ReadField(std::string_view name, FunctionRef<void()> read) {
    reader_.Located([&] { WithContext(fmt::format("'{}'", name), read); });
  }

  std::string NextPosition() {
    reader_.AtEnd();
    return reader_.Position();
  }

  static void RequireShape(int rows, int cols, Shape shape) {
    const bool swapped = rows == shape.cols && cols == shape.rows;
    Require(rows == shape.rows && cols == shape.cols,
            "found a matrix of {} x {}, but the sizes before it ask for {} x {}.{}", rows, cols,
            shape.rows, shape.cols, swapped ? " The header gives the output dimension first." : "");
  }

  void PackInt8(Shape shape, Device device, Parameter& parameter) {
    reader_.Source().Skip(kInt8Matrix.size());
    Int8MatrixReader matrix(reader_);
    RequireShape(matrix.NumRows(), matrix.NumCols(), shape);
    if (!matrix.IsAllThere()) {
      parameter.Reset(matrix.ReadAll().TakeBuffer());
      return;
    }
    parameter.ResetToPackedInt8(
        shape.rows, shape.cols, [&](MatrixView rows) { matrix.ReadRows(rows); }, device);
  }

  template <typename T>
  CuMatrix<T> Matrix(Shape shape) {
    const std::string start = NextPosition();
    if (reader_.AtTag()) reader_.Unexpected("the matrix", kPrototypeHint);
    CuMatrix<T> matrix = ReadMatrix<T>(reader_);
    if (shape.cols == Shape::kAnySize) shape.cols = matrix.NumCols();
    AtPosition(start, [&] { RequireShape(matrix.NumRows(), matrix.NumCols(), shape); });
    return matrix;
  }

  MatrixBuffer Vectors(Shape shape) {
    CuMatrix<float> rows(Device::Cpu());
    while (rows.NumRows() < shape.rows) {
      const std::string start = NextPosition();
      const std::vector<float> vector = ReadVector<float>(reader_);
      AtPosition(start, [&] {
        Require(std::ssize(vector) == shape.cols || shape.cols == Shape::kAnySize,
                "found {} values, but the sizes before it ask for {}", vector.size(), shape.cols);
      });
      rows.AppendRows(ViewOf(vector));
    }
    return std::move(rows).TakeBuffer();
  }

  Reader& reader_;
  int depth_;
  std::optional<Device> for_inference_on_;
  TaggedValues options_;
};

class FieldWriter final : public Fields {
 public:
  /// `taps` are those of a convolution, and 0 for any other component.
  FieldWriter(Writer& writer, Precision precision, FunctionRef<bool()> needs_more_bits, int taps)
      : writer_(writer), precision_(precision), needs_more_bits_(needs_more_bits), taps_(taps) {}

  void Visit(const Setting& option) override {
    if (!option.IsWritten()) return;
    Token(option.name);
    Value(option.name, option.target);
  }
  void Token(std::string_view token) override { writer_.WriteToken(token); }
  void Value(std::string_view /*name*/, Target target) override {
    TaggedValues::WriteValue(writer_, target);
  }
  void Network(std::string_view /*name*/, Nnet& nnet) override {
    WriteNnet(writer_, nnet, precision_, /*takes_features=*/true, needs_more_bits_);
  }
  void Counts(std::string_view /*name*/, CuMatrix<double>& counts, Shape /*shape*/) override {
    WriteMatrix(writer_, counts);
  }
  void NewLine() override { writer_.WriteText("\n"); }

  void Param(std::string_view name, Parameter& parameter, Shape shape, Initializer /*initializer*/,
             const UpdateRule& /*rule*/) override {
    const ConstMatrixView value = parameter.Value();
    Require(AllFinite(value), "'{}' holds NaN or infinity, so the model is not written", name);
    if (shape.form == Shape::Form::kMatrix) {
      if (!TryWriteQuantized(value)) WriteMatrix(writer_, value);
    } else {
      for (int row = 0; row < value.NumRows(); ++row) WriteVector(writer_, value.Rows(row, 1));
    }
  }

 private:
  bool TryWriteQuantized(ConstMatrixView value) {
    // A smaller matrix saves nothing, and each of its weights counts for more.
    constexpr int kFewestWeights = 8192;
    if (precision_ == Precision::kFp32 || value.Size() < kFewestWeights) return false;
    const CuMatrix<float> floats(value, Device::Cpu());
    if (precision_ == Precision::kFp16 || needs_more_bits_())
      return TryWriteFp16Matrix(writer_, floats);
    taps_ > 0 ? WriteInt8Filters(writer_, floats, taps_) : WriteInt8Matrix(writer_, floats);
    return true;
  }

  Writer& writer_;
  Precision precision_;
  FunctionRef<bool()> needs_more_bits_;
  int taps_;
};

ComponentHeader ReadSizes(Reader& reader, const ComponentKind& kind) {
  ComponentHeader header{&kind};
  if (kind.IsEesen()) {
    reader.ExpectToken("<InputDim>");
    header.input_dim = reader.ReadInt();
    reader.ExpectToken(kind.eesen_size_token);
    header.output_dim = reader.ReadInt();
    return header;
  }
  if (reader.AtTag()) reader.Unexpected("the output dimension", kPrototypeHint);
  header.output_dim = reader.ReadInt();
  header.input_dim = reader.ReadInt();
  return header;
}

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
  writer.WriteText("\n");
}

/// `previous_dim` is 0 for a network's first component.
std::unique_ptr<Component> ReadComponentAt(Reader& reader, int index, int previous_dim, int depth,
                                           std::optional<Device> for_inference_on) {
  const ComponentKind& kind =
      ReadMarker(reader, [&](const ComponentKind&) { return reader.AtTag(); });
  const auto read = [&] {
    const ComponentHeader sizes = ReadSizes(reader, kind);
    const int input_dim = sizes.input_dim;
    auto component = kind.make();
    sizes.ApplyTo(*component);
    Require(previous_dim == 0 || input_dim == previous_dim,
            "found {} inputs, expected the {} outputs of the component before", input_dim,
            previous_dim);
    // An error that reading does not place more exactly is about the header.
    const std::string header = reader.Position();
    RefuseForeignToken(reader);
    FieldReader fields(reader, depth, for_inference_on);
    AtPosition(header, [&] {
      component->Describe(fields);
      component->MoveTo(Device::Cpu());
    });
    reader.TryToken(kEndOfComponent);
    return component;
  };
  return depth < kDeepestContext ? WithContext(ComponentLabel(index, kind.marker), read) : read();
}

Nnet ReadNetwork(Reader& reader, int depth, std::optional<Device> for_inference_on) {
  Nnet nnet;
  const bool wrapped = reader.TryToken("<Nnet>");
  while (!reader.TryToken("</Nnet>")) {
    if (reader.AtEnd() && wrapped) reader.Unexpected("another component or </Nnet>");
    if (reader.AtEnd()) break;
    const std::string start = reader.Position();
    auto component =
        ReadComponentAt(reader, nnet.NumComponents(), nnet.OutputDim(), depth, for_inference_on);
    const std::string label = ComponentLabel(nnet.NumComponents(), component->Marker());
    AtPosition(start, [&] { WithContext(label, [&] { nnet.Append(std::move(component)); }); });
    // Packed weights cannot move to another precision, which is another device.
    if (for_inference_on == nnet.GetDevice())
      nnet.GetComponent(nnet.NumComponents() - 1).KeepOnlyPacked();
  }
  return nnet;
}

}  // namespace

std::unique_ptr<Component> ReadComponent(Reader& reader) {
  return ReadComponentAt(reader, 0, 0, 0, /*for_inference_on=*/{});
}

Nnet ReadNnet(Reader& reader, std::optional<Device> for_inference_on) {
  return ReadNetwork(reader, 0, for_inference_on);
}

void WriteNnet(Writer& writer, const Nnet& nnet, Precision precision) {
  WriteNnet(writer, nnet, precision, /*takes_features=*/true, [] { return false; });
}

void WriteNnet(Writer& writer, const Nnet& nnet, Precision precision, bool takes_features,
               FunctionRef<bool()> needs_more_bits) {
  const int in_float =
      precision == Precision::kInt8 && takes_features ? FirstProductOnRawFeatures(nnet) : -1;
  writer.WriteTokenLine("<Nnet>");
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const Component& component = nnet.GetComponent(index);
    WriteHeader(writer, component);
    FieldWriter fields(writer, index == in_float ? Precision::kFp32 : precision, needs_more_bits,
                       component.GetTraits().filter_taps);
    WithContext(ComponentLabel(index, component.Marker()), [&] { component.Inspect(fields); });
    if (!component.GetKind().IsEesen()) writer.WriteTokenLine(kEndOfComponent);
  }
  writer.WriteTokenLine("</Nnet>");
}

}  // namespace linnet
