#pragma once

#include <cstdint>
#include <functional>
#include <map>

namespace linnet::emulated {

/// A card's memory. It is out of reach except while the card works, so that the host crashes if it
/// touches it. Addresses are never used twice, and a gap follows each allocation.
class Memory {
 public:
  Memory();

  /// It starts with NaNs, so that a value that nobody wrote shows.
  void* Allocate(int64_t bytes);
  void Free(void* block);
  int64_t BytesInUse() const { return in_use_; }

  void WithAccess(const std::function<void()>& work) const;
  /// Needs access. False if something has written to a gap, which is then mended.
  bool GapsAreWhole();

 private:
  char* start_;
  int64_t end_ = 0;
  int64_t in_use_ = 0;
  std::map<char*, int64_t> blocks_;
};

}  // namespace linnet::emulated
