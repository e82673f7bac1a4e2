#include "linnet/base/checksum.h"

#include <boost/crc.hpp>

namespace linnet {

uint32_t Checksum(std::span<const std::byte> bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

}  // namespace linnet
