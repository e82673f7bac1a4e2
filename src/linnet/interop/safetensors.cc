// The format: 8 bytes with the size of a JSON header, the header, and the tensors' bytes.
#include "linnet/interop/safetensors.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "linnet/base/text.h"
#include "linnet/io/input.h"
#include "linnet/io/output.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

using nlohmann::json;

constexpr std::string_view kMetadata = "__metadata__";
constexpr uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
constexpr std::array<std::string_view, 9> kTypeNames = {"BOOL", "U8",   "I8",  "I32", "I64",
                                                        "F16",  "BF16", "F32", "F64"};

using Header = std::map<std::string, json>;

/// Entries leave the parser one by one, as it searches all that it holds after each.
Header ParseHeader(const std::string& text) {
  using enum json::parse_event_t;
  Header header;
  std::string name;
  std::ignore = json::parse(text, [&](int depth, json::parse_event_t event, json& item) {
    Require((event != object_start || depth <= 1) && (event != array_start || depth <= 2),
            "the header is nested too deep");
    if (item.is_number() && !item.is_number_unsigned())
      throw Error("{}: found {}, expected a size", Quoted(name), item.dump());
    if (depth != 1 || event == object_start || event == array_start) return true;
    if (event == key) {
      item.get_to(name);
      return true;
    }
    header[name] = std::move(item);
    return false;
  });
  return header;
}

Header ReadHeader(Input& input) {
  const std::string start = input.ReadUpTo(sizeof(uint64_t));
  uint64_t size = 0;
  start.copy(reinterpret_cast<char*>(&size), sizeof(size));
  if (size > kLongestHeader || input.Peek() != '{') {
    throw Error(
        "found {}, expected a safetensors file.{}", Quoted(start),
        start.starts_with("PK")
            ? " For one from torch.save, write the state_dict with safetensors.torch.save_file."
            : "");
  }
  const std::string text = input.ReadUpTo(size);
  Require(text.size() == size, "the data ends early, inside the header");
  return ParseHeader(text);
}

Tensor ReadTensor(const json& entry, std::string_view data) {
  const auto type_name = entry.at("dtype").get<std::string>();
  const auto* name = std::ranges::find(kTypeNames, type_name);
  if (name == kTypeNames.end())
    throw Error("{}", Mismatch(type_name, Join({kTypeNames.begin(), kTypeNames.end()}, ", ")));
  const auto type = static_cast<DType>(name - kTypeNames.begin());
  const auto shape = entry.at("shape").get<Sizes>();
  const auto [first, end] = entry.at("data_offsets").get<std::array<uint64_t, 2>>();
  const uint64_t bytes = CountElements(shape) * SizeOf(type);
  Require(first <= end && end - first == bytes, "found bytes {} to {}, expected {} of them", first,
          end, bytes);
  Require(end <= data.size(), "the data ends early: found {} bytes, expected {}", data.size(), end);
  Tensor tensor = Uninitialized(shape, type, Device::Cpu());
  data.copy(DenseData(tensor).first, bytes, first);
  return tensor;
}

Safetensors ReadFrom(Input& input) try {
  const Header header = ReadHeader(input);
  const std::string data = input.ReadUpTo();
  Safetensors file;
  uint64_t used = 0;
  for (const auto& entry : header) {
    if (entry.first == kMetadata) {
      if (!entry.second.is_null()) entry.second.get_to(file.metadata);
      continue;
    }
    const Tensor tensor =
        WithContext(Quoted(entry.first), [&] { return ReadTensor(entry.second, data); });
    used += tensor.NumElements() * SizeOf(tensor.Type());
    Require(used <= data.size(), "the tensors overlap");
    file.tensors.push_back({entry.first, tensor});
  }
  return file;
} catch (const json::exception& error) {
  throw Error("the header is damaged: {}", error.what());
}

}  // namespace

Safetensors Safetensors::Read(const std::string& path) {
  Input input(path);
  return AtPosition(input.Name(), [&] { return ReadFrom(input); });
}

void Safetensors::Write(const std::string& path) const {
  // The widest go first, so that each is aligned.
  std::vector<NamedTensor> sorted = tensors;
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const NamedTensor& named) { return SizeOf(named.tensor.Type()); });
  json header = json::object();
  if (!metadata.empty()) header[kMetadata] = metadata;
  int64_t offset = 0;
  for (auto& [name, tensor] : sorted) {
    RequireText(name);
    Require(!header.contains(name) && name != kMetadata, "the name {} is taken", Quoted(name));
    Require(tensor.Type() != DType::kQUInt8, "{}: safetensors has no quint8", Quoted(name));
    tensor = tensor.Detach().To(Device::Cpu()).Contiguous();
    const int64_t first =
        std::exchange(offset, offset + tensor.NumElements() * SizeOf(tensor.Type()));
    header[name] = {{"dtype", kTypeNames[static_cast<int>(tensor.Type())]},
                    {"shape", tensor.Shape()},
                    {"data_offsets", {first, offset}}};
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t size = text.size();
  Output output(path);
  output.Write({reinterpret_cast<const char*>(&size), sizeof(size)});
  output.Write(text);
  for (const auto& [name, tensor] : sorted)
    output.Write({DenseData(tensor).first,
                  static_cast<size_t>(tensor.NumElements() * SizeOf(tensor.Type()))});
  output.Close();
}

}  // namespace linnet
