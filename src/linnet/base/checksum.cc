#include "linnet/base/checksum.h"

#include <zlib.h>

namespace linnet {

uint32_t Checksum(std::span<const std::byte> bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace linnet
