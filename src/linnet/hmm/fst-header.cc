#include "linnet/hmm/fst-header.h"

namespace linnet {
namespace {

/// Counts the bytes, because a pipe has no position to ask for.
class FieldReader {
 public:
  explicit FieldReader(Reader& reader) : reader_(reader) {}

  int64_t Bytes() const { return bytes_; }

  template <typename Number>
  Number Read() {
    bytes_ += sizeof(Number);
    return reader_.ReadRaw<Number>();
  }

  std::string ReadName() {
    const auto size = Read<int32_t>();
    Require(size >= 0 && size <= static_cast<int32_t>(kLongestToken),
            "found a name of {} bytes in an FST's header, expected 0 to {}", size, kLongestToken);
    std::string name(size, '\0');
    reader_.ReadBytes(name.data(), name.size());
    bytes_ += size;
    return name;
  }

  void SkipSymbolTable() {
    constexpr int32_t kTableMagic = 2125658996;
    Require(Read<int32_t>() == kTableMagic,
            "the FST's header announces a symbol table, but none follows");
    ReadName();
    Read<int64_t>();  // The next free number.
    for (auto left = Read<int64_t>(); left > 0; --left) {
      ReadName();
      Read<int64_t>();
    }
  }

 private:
  Reader& reader_;
  int64_t bytes_ = FstHeader::kMagic.size();
};

}  // namespace

FstHeader FstHeader::Read(Reader& reader) {
  enum Flag : uint8_t { kInputSymbols = 1, kOutputSymbols = 2, kAligned = 4 };
  FieldReader fields(reader);
  FstHeader header;
  header.container = fields.ReadName();
  header.arc_type = fields.ReadName();
  header.version = fields.Read<int32_t>();
  const auto flags = fields.Read<int32_t>();
  header.is_aligned = (flags & kAligned) != 0;
  fields.Read<uint64_t>();  // Its properties.
  header.start = fields.Read<int64_t>();
  header.states = fields.Read<int64_t>();
  header.arcs = fields.Read<int64_t>();
  Require(header.states >= 0, "found a count of {} states in an FST's header, expected 0 or more",
          header.states);
  if ((flags & kInputSymbols) != 0) fields.SkipSymbolTable();
  if ((flags & kOutputSymbols) != 0) fields.SkipSymbolTable();
  header.bytes = fields.Bytes();
  return header;
}

}  // namespace linnet
