#include "linnet/base/checksum.h"

#include <zlib.h>

namespace linnet {

uint32_t Checksum(std::span<const std::byte> bytes, uint32_t before) {
  if (bytes.empty()) return before;
  return crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace linnet
