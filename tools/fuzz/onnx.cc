#include "linnet/interop/onnx/onnx.h"

#include <onnx/onnx_pb.h>

#include "harness.h"
#include "linnet/base/random.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace linnet::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// A field of a message, or one element of a repeated field.
struct Place {
  Message* owner;
  const FieldDescriptor* field;
  int index;
};

void ListPlaces(Message& message, std::vector<Place>& places) {
  const auto& access = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool repeated = field->is_repeated();
    for (int index = 0; index < (repeated ? access.FieldSize(message, field) : 1); ++index) {
      places.push_back({&message, field, index});
      if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) continue;
      ListPlaces(repeated ? *access.MutableRepeatedMessage(&message, field, index)
                          : *access.MutableMessage(&message, field),
                 places);
    }
  }
}

std::vector<std::string> ValueNames(const onnx::GraphProto& graph) {
  std::vector<std::string> names = {""};
  for (const auto& tensor : graph.initializer()) names.push_back(tensor.name());
  for (const auto& node : graph.node())
    names.insert(names.end(), node.output().begin(), node.output().end());
  return names;
}

/// Changed bytes seldom leave a graph that parses. This changes one number, name or list of it.
void ChangeOnePlace(onnx::ModelProto& model, Random& random) {
  static constexpr auto kNumbers = std::to_array<int64_t>(
      {0, 1, 2, 3, 4, 6, 7, 9, -1, -2, -3, 1000, 1 << 20, INT32_MAX, INT64_MAX, INT64_MIN});
  static constexpr auto kOperations = std::to_array<const char*>(
      {"Add",    "Cast",    "Concat",    "Constant",  "ConstantOfShape", "Conv",  "Div",
       "Equal",  "Expand",  "Flatten",   "GRU",       "Gather",          "Gemm",  "LSTM",
       "MatMul", "PRelu",   "RNN",       "Reshape",   "Shape",           "Slice", "Softmax",
       "Split",  "Squeeze", "Transpose", "Unsqueeze", "Where",           "Mod",   "Scan",
       "Sum"});
  std::vector<Place> places;
  ListPlaces(model, places);
  const auto pick = [&](const auto& items) {
    return items[random.Below(static_cast<int>(items.size()))];
  };
  const auto [owner, field, index] = pick(places);
  const auto& access = *owner->GetReflection();
  const bool repeated = field->is_repeated();
  const int64_t number = pick(kNumbers);
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE || random.Below(8) == 0) {
    if (repeated) access.SwapElements(owner, field, index, access.FieldSize(*owner, field) - 1);
    repeated ? access.RemoveLast(owner, field) : access.ClearField(owner, field);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
    if (repeated && random.Below(4) == 0) access.AddInt64(owner, field, 1);
    repeated ? access.SetRepeatedInt64(owner, field, index, number)
             : access.SetInt64(owner, field, number);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT32 && !repeated) {
    access.SetInt32(owner, field, static_cast<int>(number));
  } else if (field->name() == "op_type") {
    access.SetString(owner, field, pick(kOperations));
  } else if (field->name() == "raw_data") {
    std::string data = access.GetString(*owner, field);
    if (data.size() >= sizeof(number))
      data.replace(random.Bits() % (data.size() / sizeof(number)) * sizeof(number), sizeof(number),
                   reinterpret_cast<const char*>(&number), sizeof(number));
    access.SetString(owner, field, data);
  } else if (field->name() == "value" && field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    // An entry of the metadata, such as the network's description.
    std::string text = access.GetString(*owner, field);
    const size_t size = text.size();
    text.resize(size + 16);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
    access.SetString(owner, field, text);
  } else if (field->name() == "input" && field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    const std::vector<std::string> names = ValueNames(model.graph());
    random.Below(4) == 0 ? access.AddString(owner, field, pick(names))
                         : access.SetRepeatedString(owner, field, index, pick(names));
  }
}

}  // namespace

void Try(const std::string& bytes) {
  Model model = ImportOnnx(FileOf(bytes)).model;
  Exercise(model);
}

}  // namespace linnet::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  linnet::Random random(seed);
  onnx::ModelProto model;
  if (random.Below(8) == 0 || !model.ParseFromArray(data, static_cast<int>(size)) ||
      !model.has_graph())
    return LLVMFuzzerMutate(data, size, most);
  linnet::fuzz::ChangeOnePlace(model, random);
  return model.SerializeToArray(data, static_cast<int>(most)) ? model.ByteSizeLong() : size;
}
