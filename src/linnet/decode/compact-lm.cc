#include "linnet/decode/compact-lm.h"

#include <algorithm>
#include <cstring>

#include "linnet/base/error.h"

namespace linnet {
namespace {

/// Four independent lanes make it as fast as memory, which CRC-32 is not. Each step can be undone,
/// so a change within any one word of eight bytes always shows.
uint64_t LaneChecksum(std::span<const char> bytes) {
  using Block = std::array<uint64_t, 4>;
  const auto mix = [](uint64_t sum, uint64_t word) {
    return std::rotl((sum ^ word) * 0x9e3779b97f4a7c15, 29);
  };
  Block lanes = {1, 2, 3, 4};
  const auto add = [&](const char* first, size_t count) {
    Block block{};
    std::memcpy(block.data(), first, count);
    lanes = {mix(lanes[0], block[0]), mix(lanes[1], block[1]), mix(lanes[2], block[2]),
             mix(lanes[3], block[3])};
  };
  for (; bytes.size() >= sizeof(Block); bytes = bytes.subspan(sizeof(Block)))
    add(bytes.data(), sizeof(Block));
  add(bytes.data(), bytes.size());
  return mix(mix(mix(lanes[0], lanes[1]), lanes[2]), lanes[3]);
}

/// Returns the body.
std::span<const char> CheckHeader(std::span<const char> file) {
  CompactLmHeader header{};
  Require(file.size() >= sizeof(header), "it is cut short: found {} bytes, expected over {}",
          file.size(), sizeof(header));
  std::memcpy(&header, file.data(), sizeof(header));
  Require(header.version == CompactLmHeader::kVersion,
          "found version {}, expected {}; a newer Linnet may read it", header.version,
          CompactLmHeader::kVersion);
  Require(file.size() == header.file_size, "it is {}: found {} bytes, expected {}",
          file.size() < header.file_size ? "cut short" : "damaged", file.size(), header.file_size);
  const std::span<const char> body = file.subspan(sizeof(header));
  const uint64_t checksum = LaneChecksum(body);
  Require(checksum == header.checksum, "it is damaged: found the checksum {:x}, expected {:x}",
          checksum, header.checksum);
  return body;
}

/// Takes the body apart. Anyone can write a right checksum, so nothing that a look-up will use as
/// an index is taken on trust.
class CompactLmParser {
 public:
  explicit CompactLmParser(const SharedArray<char>& file)
      : owner_(file.Owner()), rest_(CheckHeader(file)) {}

  NgramTables Parse() {
    NgramTables tables;
    const uint32_t order = Number();
    Expect(order > 0, "an order of 1 or more");
    tables.words = Words();
    tables.other_forms = Words();
    const SharedArray<int> ids = Array<int>();
    const auto is_word = [&](int id) { return id >= 0 && id < tables.words.Size(); };
    Expect(std::ssize(ids) == tables.other_forms.Size() && std::ranges::all_of(ids, is_word),
           "a word for each other form");
    tables.other_form_ids.assign(ids.begin(), ids.end());
    int count = tables.words.Size();
    for (uint32_t level = 1; level <= order; ++level) {
      tables.levels.push_back(Level(count, level == 1, level == order));
      if (level < order) count = tables.levels.back().first_children.back();
    }
    Expect(rest_.empty(), "nothing after the highest order");
    return tables;
  }

 private:
  static void Expect(bool condition, std::string_view what) {
    Require(condition, "it is damaged: expected {}", what);
  }

  template <typename T>
  std::span<const T> Take(size_t count) {
    constexpr size_t kAlignment = CompactLmHeader::kAlignment;
    const uint64_t padded =
        (uint64_t{count} * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    Expect(padded <= rest_.size(), "arrays that end inside the file");
    const std::span values(reinterpret_cast<const T*>(rest_.data()), count);
    rest_ = rest_.subspan(padded);
    return values;
  }

  uint32_t Number() { return Take<uint32_t>(1)[0]; }

  template <typename T>
  SharedArray<T> Array() {
    return {Take<T>(Number()), owner_};
  }

  WordTable Words() {
    const SharedArray<char> lines = Array<char>();
    WordTable words({lines.data(), lines.size()});
    Expect(words.Lines().size() == lines.size(), "each word once");
    return words;
  }

  NgramLevel Level(size_t count, bool is_lowest, bool is_highest) {
    NgramLevel level{Array<int>(), Array<float>(), Array<float>(), Array<int>()};
    Expect(level.words.size() == (is_lowest ? 0 : count) && level.log_probs.size() == count &&
               level.back_offs.size() == (is_highest && !is_lowest ? 0 : count) &&
               level.first_children.size() == (is_highest ? 0 : count + 1),
           "arrays with a value for each n-gram");
    Expect(is_highest ||
               (level.first_children[0] == 0 && std::ranges::is_sorted(level.first_children)),
           "n-grams in the order of their contexts");
    return level;
  }

  std::shared_ptr<const void> owner_;
  std::span<const char> rest_;
};

}  // namespace

CompactLmHeader CompactLmHeader::Of(std::span<const char> body) {
  CompactLmHeader header{{}, kVersion, sizeof(header) + body.size(), LaneChecksum(body)};
  std::ranges::copy(kMagic, header.magic.begin());
  return header;
}

NgramTables ReadCompactLm(Input& input) {
  const SharedArray<char> file = MapOrRead(input);
  return AtPosition(input.Name(), [&] {
    return WithContext("a compact language model", [&] { return CompactLmParser(file).Parse(); });
  });
}

}  // namespace linnet
