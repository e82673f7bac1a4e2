#include "linnet/io/full/safetensors-writer.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "linnet/base/error.h"
#include "linnet/base/text.h"
#include "linnet/io/safetensors-header.h"

namespace linnet {

void WriteSafetensors(Output& output, std::vector<RawTensor> tensors,
                      const std::map<std::string, std::string>& metadata) {
  // The widest go first, so that each is aligned.
  std::ranges::stable_sort(tensors, std::greater(), &RawTensor::element_size);
  nlohmann::json header = nlohmann::json::object();
  if (!metadata.empty()) header[SafetensorsHeader::kMetadata] = metadata;
  size_t offset = 0;
  for (const RawTensor& tensor : tensors) {
    RequireText(tensor.name);
    Require(!header.contains(tensor.name) && tensor.name != SafetensorsHeader::kMetadata,
            "the name {} is taken", Quoted(tensor.name));
    header[tensor.name] = {{"dtype", tensor.type},
                           {"shape", tensor.shape},
                           {"data_offsets", {offset, offset + tensor.bytes.size()}}};
    offset += tensor.bytes.size();
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t size = text.size();
  output.Write({reinterpret_cast<const char*>(&size), sizeof(size)});
  output.Write(text);
  for (const RawTensor& tensor : tensors) output.Write(tensor.bytes);
}

}  // namespace linnet
