#include "linnet/interop/safetensors.h"

#include <algorithm>
#include <array>

#include "linnet/base/text.h"
#include "linnet/io/full/safetensors-writer.h"
#include "linnet/io/safetensors-header.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

constexpr std::array<std::string_view, 9> kTypeNames = {"BOOL", "U8",   "I8",  "I32", "I64",
                                                        "F16",  "BF16", "F32", "F64"};

Tensor ReadTensor(const SafetensorsHeader::Entry& entry, std::string_view data) {
  const auto* name = std::ranges::find(kTypeNames, entry.type);
  if (name == kTypeNames.end())
    throw Error("{}", Mismatch(entry.type, Join({kTypeNames.begin(), kTypeNames.end()}, ", ")));
  const auto type = static_cast<DType>(name - kTypeNames.begin());
  const int64_t bytes = CountElements(entry.shape) * SizeOf(type);
  entry.RequireBytes(bytes, std::ssize(data));
  Tensor tensor = Uninitialized(entry.shape, type, Device::Cpu());
  data.copy(DenseData(tensor).first, bytes, entry.offsets[0]);
  return tensor;
}

Safetensors ReadFrom(Input& input) {
  const SafetensorsHeader header = SafetensorsHeader::Read(input);
  const std::string data = input.ReadUpTo();
  Safetensors file{.metadata = header.metadata};
  uint64_t used = 0;
  for (const auto& entry : header.tensors) {
    const Tensor tensor =
        WithContext(Quoted(entry.first), [&] { return ReadTensor(entry.second, data); });
    used += tensor.NumElements() * SizeOf(tensor.Type());
    Require(used <= data.size(), "the tensors overlap");
    file.tensors.push_back({entry.first, tensor});
  }
  return file;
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
