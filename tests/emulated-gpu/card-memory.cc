#include "card-memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "machine.h"
#include "threads.h"

namespace linnet::emulated {
namespace {

constexpr int64_t kAddressBytes = int64_t{256} << 30;
constexpr int64_t kGapBytes = 256;
constexpr char kNanByte = '\xff';

int64_t RoundUp(int64_t bytes, int64_t unit) { return (bytes + unit - 1) / unit * unit; }

}  // namespace

Memory::Memory()
    : start_(static_cast<char*>(mmap(nullptr, kAddressBytes, PROT_NONE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  // Protecting it takes time for each page, so large pages make the tests far quicker.
  madvise(start_, kAddressBytes, MADV_HUGEPAGE);
}

void* Memory::Allocate(int64_t bytes) {
  constexpr int64_t kMostSpoiled = 1 << 22;
  char* block = start_ + end_;
  end_ += RoundUp(bytes, kGapBytes) + kGapBytes;
  if (end_ > kAddressBytes) Fail("the emulator has run out of addresses");
  in_use_ += blocks_[block] = bytes;
  if (HasFault("idle")) return block;
  WithAccess([&] {
    std::memset(block, kNanByte, std::min(bytes, kMostSpoiled));
    std::memset(block + bytes, kNanByte, kGapBytes);
  });
  return block;
}

void Memory::Free(void* block) { in_use_ -= blocks_.extract(static_cast<char*>(block)).mapped(); }

void Memory::WithAccess(const std::function<void()>& work) const {
  constexpr int64_t kPageBytes = 2 << 20;
  mprotect(start_, RoundUp(end_, kPageBytes), PROT_READ | PROT_WRITE);
  work();
  mprotect(start_, RoundUp(end_, kPageBytes), PROT_NONE);
}

bool Memory::GapsAreWhole() {
  static const std::string whole_gap(kGapBytes, kNanByte);
  bool are_whole = true;
  for (const auto& [block, bytes] : blocks_) {
    if (std::memcmp(block + bytes, whole_gap.data(), kGapBytes) == 0) continue;
    std::memset(block + bytes, kNanByte, kGapBytes);
    are_whole = false;
  }
  return are_whole;
}

}  // namespace linnet::emulated
