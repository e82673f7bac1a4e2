#include "linnet/nnet/file/stored-form.h"

#include "linnet/base/text.h"
#include "linnet/io/matrix-io.h"
#include "linnet/io/quantized-matrix.h"
#include "linnet/io/weights-file.h"
#include "linnet/nnet/new-component.h"
#include "linnet/nnet/registry.h"

namespace linnet {
namespace {

constexpr size_t kLongestPrototypeLine = 1 << 16;
constexpr std::string_view kPrototypeHint =
    " If this is a prototype, nnet-initialize makes a model of it.";
constexpr std::string_view kNewLayerHint =
    " A new layer takes a prototype's line, with <OutputDim> in place of the two sizes.";

Nnet ReadNetwork(Reader& reader, int depth, std::optional<Device> for_inference_on = {});

class FieldReader final : public Fields {
 public:
  FieldReader(Reader& reader, int depth, std::optional<Device> for_inference_on)
      : reader_(reader), depth_(depth), for_inference_on_(for_inference_on) {}

  void Visit(const Setting& option) override {
    if (!option.IsForPrototypes()) options_.Add(option.name, option.target, option.IsRequired());
  }

  void EndOptions() override {
    options_.Add(kNameTag, &component_name);
    reader_.Located([&] {
      options_.Read(reader_);
      Require(
          component_name.empty() || reader_.IsBinary() || !ParseNumber<int>(reader_.PeekToken()),
          "found <Name> with a place in a graph, which Linnet does not read. It belongs to "
          "ASLP's fork of Kaldi.");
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
    ReadField(name, [&] {
      // Several vectors are one tensor.
      if (shape.form == Shape::Form::kVectors && (shape.rows <= 1 || !AtReference(reader_))) {
        parameter.Reset(Vectors(shape));
      } else {
        ReadFromHereOrReference({shape.rows, shape.cols},
                                [&](Reader& from) { ReadMatrixParam(from, shape, parameter); });
      }
    });
  }

  void Counts(std::string_view name, CuMatrix<double>& counts, Shape shape) override {
    ReadField(name, [&] {
      ReadFromHereOrReference({shape.rows, shape.cols},
                              [&](Reader& from) { counts = Matrix<double>(from, shape); });
    });
  }

  Reader* Reading() override { return &reader_; }

  void Network(std::string_view /*name*/, Nnet& nnet) override {
    Require(depth_ < kDeepestNesting, "networks are nested more than {} deep", kDeepestNesting);
    nnet = reader_.Located([&] { return ReadNetwork(reader_, depth_ + 1); });
  }

  std::string component_name;

 private:
  void ReadField(std::string_view name, FunctionRef<void()> read) {
    reader_.Located([&] { WithContext(fmt::format("'{}'", name), read); });
  }

  /// Gives `read` this reader, or one of the tensor that the text refers to.
  void ReadFromHereOrReference(std::vector<int64_t> shape, FunctionRef<void(Reader&)> read) {
    const std::optional<std::string> tensor = TryReadReference(reader_);
    if (!tensor) {
      read(reader_);
      return;
    }
    const WeightsFile& weights = *reader_.weights;
    const SafetensorsHeader::Entry* entry = weights.Find(*tensor);
    if (entry != nullptr && shape.back() == Shape::kAnySize && !entry->shape.empty())
      shape.back() = entry->shape.back();
    if (entry == nullptr || entry->shape != shape) {
      const std::string found = entry == nullptr ? "no such tensor" : DescribeShape(entry->shape);
      throw Error("found {} for {} in {}, but the sizes before it ask for {}", found,
                  Quoted(*tensor), weights.Name(), DescribeShape(shape));
    }
    Input input(weights.InBinaryForm(*tensor), reader_.Position());
    Reader stored(input, Reader::Content::kModel);
    read(stored);
  }

  static std::string NextPosition(Reader& reader) {
    reader.AtEnd();
    return reader.Position();
  }

  static void RequireShape(int rows, int cols, Shape shape) {
    const bool swapped = rows == shape.cols && cols == shape.rows;
    Require(rows == shape.rows && cols == shape.cols,
            "found a matrix of {} x {}, but the sizes before it ask for {} x {}.{}", rows, cols,
            shape.rows, shape.cols, swapped ? " The header gives the output dimension first." : "");
  }

  void ReadMatrixParam(Reader& from, Shape shape, Parameter& parameter) {
    if (from.IsBinary() && from.Source().StartsWith(kFp16Matrix))
      parameter.file_precision = Precision::kFp16;
    if (from.IsBinary() && from.Source().StartsWith(kInt8Matrix)) {
      parameter.file_precision = Precision::kInt8;
      parameter.PreferPrecision(Precision::kInt8);
      if (shape.is_factor && for_inference_on_) {
        PackInt8(from, shape, *for_inference_on_, parameter);
        return;
      }
    }
    parameter.Reset(Matrix<float>(from, shape).TakeBuffer());
  }

  static void PackInt8(Reader& from, Shape shape, Device device, Parameter& parameter) {
    from.Source().Skip(kInt8Matrix.size());
    Int8MatrixReader matrix(from);
    RequireShape(matrix.NumRows(), matrix.NumCols(), shape);
    if (!matrix.IsAllThere()) {
      parameter.Reset(matrix.ReadAll().TakeBuffer());
      return;
    }
    parameter.ResetToPackedInt8(
        shape.rows, shape.cols, [&](MatrixView rows) { matrix.ReadRows(rows); }, device);
  }

  template <typename T>
  static CuMatrix<T> Matrix(Reader& from, Shape shape) {
    const std::string start = NextPosition(from);
    if (from.AtTag())
      from.Unexpected("the matrix", from.weights == nullptr ? kPrototypeHint : kNewLayerHint);
    CuMatrix<T> matrix = ReadMatrix<T>(from);
    if (shape.cols == Shape::kAnySize) shape.cols = matrix.NumCols();
    AtPosition(start, [&] { RequireShape(matrix.NumRows(), matrix.NumCols(), shape); });
    return matrix;
  }

  MatrixBuffer Vectors(Shape shape) {
    CuMatrix<float> rows(Device::Cpu());
    const auto append_row = [&](Reader& from) {
      const std::string start = NextPosition(from);
      const std::vector<float> vector = ReadVector<float>(from);
      AtPosition(start, [&] {
        Require(std::ssize(vector) == shape.cols || shape.cols == Shape::kAnySize,
                "found {} values, but the sizes before it ask for {}", vector.size(), shape.cols);
      });
      rows.AppendRows(ViewOf(vector));
    };
    while (rows.NumRows() < shape.rows) ReadFromHereOrReference({shape.cols}, append_row);
    return std::move(rows).TakeBuffer();
  }

  Reader& reader_;
  int depth_;
  std::optional<Device> for_inference_on_;
  TaggedValues options_;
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

/// The rest of the line, without its comment.
std::string PeekLine(Reader& reader) {
  Input& input = reader.Source();
  size_t size = 0;
  const auto ends = [](int byte) {
    return byte == Input::kEnd || byte == '\n' || byte == '\r' || byte == '#';
  };
  while (size < kLongestPrototypeLine && !ends(input.Peek(size))) ++size;
  return std::string(input.Peeked(size));
}

/// In a text with separate weights, a line that has neither sizes nor references is a prototype's.
bool AtPrototypeLine(Reader& reader) {
  if (reader.weights == nullptr || !reader.AtTag()) return false;
  const std::string line = PeekLine(reader);
  Input input(line, "");
  Reader tokens(input, Reader::Content::kModel);
  tokens.ReadToken("a marker");
  return !ParseNumber<int>(tokens.PeekToken()) &&
         line.find(WeightsFile::kReferenceMark) == std::string::npos;
}

std::unique_ptr<Component> DrawFromLine(Reader& reader, const Nnet& before) {
  const std::string text = PeekLine(reader);
  reader.Source().Skip(text.size());
  Input input(text, "");
  Reader line(input, Reader::Content::kModel);
  // EESEN's layers without weights are stored in the same words.
  const ComponentKind& kind = ReadMarker(line, [&](const ComponentKind& /*eesen*/) {
    return !before.Empty() && before.GetComponent(before.NumComponents() - 1).GetKind().IsEesen() &&
           EqualsIgnoringCase(line.PeekToken(), "<InputDim>");
  });
  const auto no_files = [](std::string_view name) -> Nnet {
    throw Error("{} can be named only in a prototype file", Quoted(name));
  };
  const auto named_dim = [&](std::string_view name) { return before.GetLinks().NamedDim(name); };
  return WithContext(ComponentLabel(before.NumComponents(), kind.marker), [&] {
    return DrawComponent(kind, line, before.OutputDim(), /*auto_output_dim=*/0,
                         {reader.weights->random, no_files, no_files, named_dim});
  });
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
      component->SetName(fields.component_name);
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
    if (wrapped && EqualsIgnoringCase(reader.PeekToken(), "<Frontend>"))
      reader.Unexpected("another component or </Nnet>");
    const std::string start = reader.Position();
    auto component = AtPrototypeLine(reader)
                         ? AtPosition(start, [&] { return DrawFromLine(reader, nnet); })
                         : ReadComponentAt(reader, nnet.NumComponents(), nnet.OutputDim(), depth,
                                           for_inference_on);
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

}  // namespace linnet
