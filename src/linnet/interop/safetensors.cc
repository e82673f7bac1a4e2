#include "linnet/interop/safetensors.h"

#include <algorithm>
#include <array>
#include <utility>

#include "linnet/base/text.h"
#include "linnet/io/full/safetensors-writer.h"
#include "linnet/io/safetensors-header.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

constexpr std::array<std::string_view, 9> kTypeNames = {"BOOL", "U8",   "I8",  "I32", "I64",
                                                        "F16",  "BF16", "F32", "F64"};

/// Reads tensors straight into their own memory, in the order in which the file has them.
class TensorReader {
 public:
  /// The input is at the first tensor, and its size is known.
  explicit TensorReader(Input& input) : input_(input), size_(input.KnownSize()) {}

  Tensor Read(const SafetensorsHeader::Entry& entry) {
    const auto* name = std::ranges::find(kTypeNames, entry.type);
    if (name == kTypeNames.end())
      throw Error("{}", Mismatch(entry.type, Join({kTypeNames.begin(), kTypeNames.end()}, ", ")));
    const auto type = static_cast<DType>(name - kTypeNames.begin());
    const int64_t bytes = CountElements(entry.shape) * SizeOf(type);
    entry.RequireBytes(bytes, size_);
    Tensor tensor = Uninitialized(entry.shape, type, Device::Cpu());
    if (bytes == 0) return tensor;
    Require(entry.offsets[0] >= offset_, "the tensors overlap");
    input_.ReadUpTo(entry.offsets[0] - offset_);  // Passes over any gap.
    Require(std::cmp_equal(input_.Read(DenseData(tensor).first, bytes), bytes),
            "the file became shorter while it was read");
    offset_ = entry.offsets[1];
    return tensor;
  }

 private:
  Input& input_;
  int64_t size_;
  int64_t offset_ = 0;
};

std::vector<NamedTensor> ReadTensors(const SafetensorsHeader& header, Input& input) {
  using NamedEntry = std::pair<std::string, SafetensorsHeader::Entry>;
  std::vector<NamedEntry> entries(header.tensors.begin(), header.tensors.end());
  std::ranges::stable_sort(entries, {}, [](const NamedEntry& of) { return of.second.offsets[0]; });
  TensorReader reader(input);
  std::vector<NamedTensor> tensors;
  for (const NamedEntry& entry : entries) {
    const auto read = [&] { return reader.Read(entry.second); };
    tensors.push_back({entry.first, WithContext(Quoted(entry.first), read)});
  }
  std::ranges::sort(tensors, {}, &NamedTensor::name);
  return tensors;
}

Safetensors ReadFrom(Input& input) {
  const SafetensorsHeader header = SafetensorsHeader::Read(input);
  if (!input.WholeFilePath().empty()) return {ReadTensors(header, input), header.metadata};
  Input rest(input.ReadUpTo(), "");  // A pipe's size is known only at its end.
  return {ReadTensors(header, rest), header.metadata};
}

}  // namespace

Safetensors Safetensors::Read(const std::string& path) {
  Input input(path);
  return AtPosition(input.Name(), [&] { return ReadFrom(input); });
}

void Safetensors::Write(const std::string& path) const {
  std::vector<Tensor> dense;
  std::vector<RawTensor> raw;
  for (const auto& [name, tensor] : tensors) {
    Require(tensor.Type() != DType::kQUInt8, "{}: safetensors has no quint8", Quoted(name));
    const Tensor& values = dense.emplace_back(tensor.Detach().To(Device::Cpu()).Contiguous());
    const int element_size = SizeOf(values.Type());
    const std::string_view bytes(DenseData(values).first, values.NumElements() * element_size);
    raw.push_back(
        {name, kTypeNames[static_cast<int>(values.Type())], element_size, values.Shape(), bytes});
  }
  Output output(path);
  WriteSafetensors(output, std::move(raw), metadata);
  output.Close();
}

}  // namespace linnet
