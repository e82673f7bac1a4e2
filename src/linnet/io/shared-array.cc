#include "linnet/io/shared-array.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <optional>

namespace linnet {
namespace {

std::optional<SharedArray<char>> TryMapping(const std::string& path) {
  if (path.empty()) return std::nullopt;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (file.Number() < 0 || fstat(file.Number(), &status) != 0) return std::nullopt;
  const auto size = static_cast<size_t>(status.st_size);
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.Number(), 0);
  if (start == MAP_FAILED) return std::nullopt;
  const std::shared_ptr<void> mapping(start, [size](void* memory) { munmap(memory, size); });
  return SharedArray<char>({static_cast<const char*>(start), size}, mapping);
}

}  // namespace

SharedArray<char> MapOrRead(Input& input) {
  if (const auto mapped = TryMapping(input.WholeFilePath())) return *mapped;
  std::vector<char> bytes(input.KnownSize());
  bytes.resize(input.Read(bytes.data(), bytes.size()));
  const std::string rest = input.ReadUpTo();
  bytes.insert(bytes.end(), rest.begin(), rest.end());
  return SharedArray(std::move(bytes));
}

}  // namespace linnet
