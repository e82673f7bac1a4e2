#include "linnet/interop/onnx/description/description.h"

#include <nlohmann/json.hpp>

#include "linnet/base/text.h"
#include "linnet/interop/onnx/description/graph-checksums.h"
#include "linnet/interop/onnx/import/graph-node.h"
#include "linnet/io/matrix-io.h"
#include "linnet/nnet/file/stored-form.h"
#include "linnet/nnet/registry.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

using Json = nlohmann::json;

constexpr int kDescriptionVersion = 1;

/// The double that prints as the float's own few digits: 0.01, and not 0.009999999776482582.
double Shortest(float value) {
  return ParseNumber<double>(fmt::format("{}", value)).value_or(value);
}

/// A graph's initializers by name.
class Initializers {
 public:
  explicit Initializers(const onnx::GraphProto& graph) {
    for (const onnx::TensorProto& tensor : graph.initializer()) tensors_[tensor.name()] = &tensor;
  }

  const onnx::TensorProto& Find(const std::string& name) const {
    Require(tensors_.contains(name), "the graph has no initializer {}", Quoted(name));
    return *tensors_.at(name);
  }

 private:
  std::map<std::string, const onnx::TensorProto*> tensors_;
};

/// Lists the tokens and numbers of a network's stored form, with runs in place of its weights.
class ItemWriter final : public Fields {
 public:
  ItemWriter(WeightLocator locate, const onnx::GraphProto& graph)
      : locate_(locate), initializers_(graph) {}

  void AddNetwork(const Nnet& nnet) {
    Token("<Nnet>");
    for (int index = 0; index < nnet.NumComponents(); ++index)
      AddComponent(nnet.GetComponent(index));
    Token("</Nnet>");
  }

  Json items = Json::array();
  WeightMasks weights;

 private:
  void AddComponent(const Component& component) {
    const ComponentKind& kind = component.GetKind();
    Token(kind.marker);
    if (kind.IsEesen()) {
      Token("<InputDim>");
      items.push_back(component.InputDim());
      Token(kind.eesen_size_token);
      items.push_back(component.OutputDim());
    } else {
      items.push_back(component.OutputDim());
      items.push_back(component.InputDim());
    }
    if (!component.Name().empty()) {
      Token(kNameTag);
      Token(component.Name());
    }
    component.Inspect(*this);
    if (!kind.IsEesen()) Token("<!EndOfComponent>");
  }

  void Visit(const Setting& option) override {
    if (!option.IsWritten()) return;
    Token(option.name);
    Value(option.name, option.target);
  }
  void Token(std::string_view token) override { items.push_back(token); }
  void Value(std::string_view /*name*/, Target target) override {
    std::visit(
        [&](auto pointer) {
          if constexpr (std::is_same_v<decltype(pointer), float*>) {
            items.push_back(Shortest(*pointer));
          } else if constexpr (std::is_pointer_v<decltype(pointer)>) {
            items.push_back(Json(*pointer));
          }
        },
        target);
  }
  void Network(std::string_view /*name*/, Nnet& nnet) override { AddNetwork(nnet); }
  void Param(std::string_view /*name*/, Parameter& parameter, Shape shape,
             Initializer /*initializer*/, const UpdateRule& /*rule*/) override {
    AddParameter(parameter.Value(), shape.form);
  }
  void Counts(std::string_view /*name*/, CuMatrix<double>& counts, Shape shape) override {
    AddParameter(counts.View(), shape.form);
  }

  void AddParameter(ConstMatrixView value, Shape::Form form) {
    Json item;
    item[form == Shape::Form::kMatrix ? "matrix" : "vectors"] = {value.NumRows(), value.NumCols()};
    const WeightRuns runs = locate_(value);
    for (const WeightRun& run : runs) item["runs"].push_back(AddRun(run));
    if (runs.empty()) {
      item["values"] = Json::array();
      for (const float number : TensorFrom(value).ToVector<float>())
        item["values"].push_back(Shortest(number));
    }
    items.push_back(std::move(item));
  }

  Json AddRun(const WeightRun& run) {
    const auto& shape = initializers_.Find(run.initializer).dims();
    weights.Claim(run, CountElements({shape.begin(), shape.end()}));
    Json item = {{"initializer", run.initializer},
                 {"first", run.first},
                 {"sizes", run.sizes},
                 {"strides", run.strides}};
    if (run.negated) item["negated"] = true;
    return item;
  }

  WeightLocator locate_;
  Initializers initializers_;
};

int IntOf(const Json& item) {
  const bool fits = item.is_number_integer() && item >= INT32_MIN && item <= INT32_MAX;
  Require(fits, "found an item of type {}, expected an integer of 32 bits", item.type_name());
  return item.get<int>();
}

/// A list of integers. JSON's own conversion would take any number, even one that does not fit.
template <typename Integer>
std::vector<Integer> IntsOf(const Json& list) {
  std::vector<Integer> values;
  for (const Json& item : list) values.push_back(IntOf(item));
  return values;
}

uint32_t ChecksumIn(const Json& item) {
  Require(item.is_number_unsigned(), "found an item of type {}, expected a checksum",
          item.type_name());
  return item.get<uint32_t>();
}

/// Turns the items back into a stored model, so that the one reader of models checks them.
class ItemReader {
 public:
  ItemReader(const onnx::GraphProto& graph, const std::filesystem::path& folder)
      : initializers_(graph), folder_(folder), writer_(bytes_, /*binary=*/true) {}

  void Add(const Json& item) {
    if (item.is_string()) {
      writer_.WriteToken(item.get<std::string>());
    } else if (item.is_boolean()) {
      writer_.WriteBool(item.get<bool>());
    } else if (item.is_number_float()) {
      writer_.WriteFloat(item.get<float>());
    } else if (item.is_array()) {
      writer_.WriteIntList(IntsOf<int>(item));
    } else if (item.is_object()) {
      AddParameter(item);
    } else {
      writer_.WriteInt(IntOf(item));
    }
  }

  Nnet ToNnet() const {
    Input input(bytes_.Text(), std::string(kDescriptionKey));
    Reader reader(input, Reader::Content::kModel);
    return ReadNnet(reader);
  }

  WeightMasks weights;

 private:
  void AddParameter(const Json& item) {
    const bool is_matrix = item.contains("matrix");
    const Json& shape = item.at(is_matrix ? "matrix" : "vectors");
    const int rows = IntOf(shape.at(0));
    const int cols = IntOf(shape.at(1));
    std::vector<float> values;
    if (item.contains("values")) {
      item.at("values").get_to(values);
    } else {
      for (const Json& run : item.at("runs")) AppendRun(run, values);
    }
    Require(rows >= 0 && cols >= 0 && std::ssize(values) == int64_t{rows} * cols,
            "found {} values for a parameter of {} x {}", values.size(), rows, cols);
    const ConstMatrixView matrix = ViewOf(values).Reshaped(rows, cols);
    if (is_matrix) {
      WriteMatrix(writer_, matrix);
      return;
    }
    RequireDim("a vector's size", cols);
    for (int row = 0; row < rows; ++row) WriteVector(writer_, matrix.Rows(row, 1));
  }

  void AppendRun(const Json& item, std::vector<float>& values) {
    const WeightRun run{.initializer = item.at("initializer").get<std::string>(),
                        .first = IntOf(item.at("first")),
                        .sizes = IntsOf<int64_t>(item.at("sizes")),
                        .strides = IntsOf<int64_t>(item.at("strides")),
                        .negated = item.value("negated", false)};
    const std::vector<float>& stored = ValuesOf(run.initializer);
    for (const int64_t offset : weights.Claim(run, std::ssize(stored)))
      values.push_back(run.negated ? -stored[offset] : stored[offset]);
  }

  const std::vector<float>& ValuesOf(const std::string& initializer) {
    if (!values_.contains(initializer)) {
      const onnx::TensorProto& tensor = initializers_.Find(initializer);
      values_[initializer] = WithContext(
          Quoted(initializer), [&] { return ReadOnnxTensor(tensor, folder_).ToVector<float>(); });
    }
    return values_.at(initializer);
  }

  Initializers initializers_;
  const std::filesystem::path& folder_;
  std::map<std::string, std::vector<float>> values_;
  Output bytes_;
  Writer writer_;
};

Nnet ReadParsed(const Json& description, const onnx::ModelProto& model,
                const std::filesystem::path& folder) {
  const int version = IntOf(description.at("version"));
  Require(version == kDescriptionVersion, "found version {}, expected {}; a newer Linnet wrote it",
          version, kDescriptionVersion);
  ItemReader reader(model.graph(), folder);
  for (const Json& item : description.at("network")) reader.Add(item);

  GraphChecksums exported{ChecksumIn(description.at("interface"))};
  for (const Json& item : description.at("nodes")) exported.nodes.push_back(ChecksumIn(item));
  GraphChecksums::Of(model, folder, reader.weights).RequireUnchanged(exported, model.graph());
  return reader.ToNnet();
}

}  // namespace

std::string WriteDescription(const Nnet& nnet, WeightLocator locate,
                             const onnx::ModelProto& model) {
  ItemWriter writer(locate, model.graph());
  writer.AddNetwork(nnet);
  const auto checksums = GraphChecksums::Of(model, {}, writer.weights);
  const Json description = {{"version", kDescriptionVersion},
                            {"network", std::move(writer.items)},
                            {"interface", checksums.interface},
                            {"nodes", checksums.nodes}};
  try {
    return description.dump();
  } catch (const Json::type_error&) {
    throw Error("found a name in the network that is not UTF-8 text");
  }
}

Nnet ReadDescription(const std::string& text, const onnx::ModelProto& model,
                     const std::filesystem::path& folder) {
  try {
    return ReadParsed(Json::parse(text), model, folder);
  } catch (const Json::exception& error) {
    throw Error("it is damaged: {}", Quoted(error.what()));
  }
}

}  // namespace linnet
