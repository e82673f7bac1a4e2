#include "linnet/io/safetensors-header.h"

#include <boost/locale/encoding_utf.hpp>
#include <charconv>

#include "linnet/base/error.h"
#include "linnet/base/function-ref.h"
#include "linnet/base/text.h"

namespace linnet {
namespace {

/// The part of JSON that a header may hold. The runtime library has no room for a whole parser.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  SafetensorsHeader Parse() {
    SafetensorsHeader header;
    ReadObject([&](const std::string& name) {
      if (name != SafetensorsHeader::kMetadata) {
        header.tensors[name] = WithContext(Quoted(name), [&] { return ReadEntry(); });
      } else if (!TrySkip("null")) {
        ReadObject([&](const std::string& key) { header.metadata[key] = ReadString(); });
      }
    });
    if (!Trim(rest_).empty()) Refuse("its end");
    return header;
  }

 private:
  [[noreturn]] void Refuse(std::string_view expected) const {
    throw Error("the header is damaged: found {}, expected {}", Quoted(rest_), expected);
  }

  bool TrySkip(std::string_view text) {
    while (!rest_.empty() && IsSpace(rest_.front())) rest_.remove_prefix(1);
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  void Expect(std::string_view text) {
    if (!TrySkip(text)) Refuse(text);
  }

  void ReadItems(std::string_view opening, std::string_view closing, FunctionRef<void()> read) {
    Expect(opening);
    if (TrySkip(closing)) return;
    for (read(); TrySkip(",");) read();
    Expect(closing);
  }

  void ReadObject(FunctionRef<void(const std::string& key)> read_value) {
    ReadItems("{", "}", [&] {
      const std::string key = ReadString();
      Expect(":");
      read_value(key);
    });
  }

  /// What follows a backslash, as a unit of UTF-16.
  char16_t ReadEscape() {
    constexpr std::string_view kLetters = R"("\/bfnrt)";
    constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
    constexpr size_t kDigits = 4;
    if (const size_t letter = kLetters.find(rest_.substr(0, 1));
        !rest_.empty() && letter != std::string_view::npos) {
      rest_.remove_prefix(1);
      return kMeanings[letter];
    }
    if (rest_.size() <= kDigits || rest_.front() != 'u') Refuse("an escape");
    const char* const end = &rest_[kDigits] + 1;
    uint16_t unit = 0;
    if (std::from_chars(end - kDigits, end, unit, 16).ptr != end) Refuse("an escape");
    rest_.remove_prefix(1 + kDigits);
    return unit;
  }

  std::string ReadString() {
    Expect("\"");
    std::string text;
    for (;;) {
      const size_t plain = rest_.find_first_of("\"\\");
      if (plain == std::string_view::npos) Refuse("a closing quote");
      text += rest_.substr(0, plain);
      rest_.remove_prefix(plain);
      if (TrySkip("\"")) return text;
      // Two escapes in a row may be the halves of one character.
      std::u16string escaped;
      while (rest_.starts_with('\\')) {
        rest_.remove_prefix(1);
        escaped += ReadEscape();
      }
      text += boost::locale::conv::utf_to_utf<char>(escaped);
    }
  }

  std::vector<int64_t> ReadSizes() {
    std::vector<int64_t> sizes;
    ReadItems("[", "]", [&] {
      Require(!TrySkip("[") && !TrySkip("{"), "the header is nested too deep");
      const std::string_view item = rest_.substr(0, rest_.find_first_of(",]"));
      sizes.push_back(ParseNumber<int64_t>(Trim(item)).value_or(-1));
      Require(sizes.back() >= 0, "found {}, expected a size", Quoted(item));
      rest_.remove_prefix(item.size());
    });
    return sizes;
  }

  SafetensorsHeader::Entry ReadEntry() {
    SafetensorsHeader::Entry entry;
    ReadObject([&](const std::string& key) {
      if (key == "dtype") {
        entry.type = ReadString();
      } else if (key == "shape") {
        entry.shape = ReadSizes();
      } else if (key == "data_offsets") {
        entry.offsets = ReadSizes();
      } else {
        throw Error("the header is damaged: {}", Mismatch(key, "dtype, shape or data_offsets"));
      }
    });
    Require(entry.offsets.size() == 2, "the header is damaged: expected two data_offsets");
    return entry;
  }

  std::string_view rest_;
};

}  // namespace

void SafetensorsHeader::Entry::RequireBytes(int64_t count, int64_t data_size) const {
  Require(offsets[1] - offsets[0] == count, "found bytes {} to {}, expected {} of them", offsets[0],
          offsets[1], count);
  Require(offsets[1] <= data_size, "the data ends early: found {} bytes, expected {}", data_size,
          offsets[1]);
}

SafetensorsHeader SafetensorsHeader::Read(Input& input) {
  constexpr uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
  const std::string start = input.ReadUpTo(sizeof(uint64_t));
  uint64_t size = 0;
  start.copy(reinterpret_cast<char*>(&size), sizeof(size));
  if (size > kLongestHeader || input.Peek() != '{') {
    throw Error(
        "found {}, expected a safetensors file.{}", Quoted(start),
        start.starts_with("PK")
            ? " For one from torch.save, write the state_dict with safetensors.torch.save_file."
            : "");
  }
  const std::string text = input.ReadUpTo(size);
  Require(text.size() == size, "the data ends early, inside the header");
  SafetensorsHeader header = HeaderParser(text).Parse();
  header.size = static_cast<int64_t>(sizeof(size) + size);
  return header;
}

}  // namespace linnet
