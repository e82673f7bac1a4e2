#include "linnet/model/byte-pieces.h"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>

#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/io/weights-file.h"
#include "linnet/model/pair-merging.h"

namespace linnet {
namespace {

using boost::locale::conv::utf_to_utf;

// A file's tokens are parted by spaces, so an empty name needs a stand-in.
constexpr std::string_view kEmptyName = "<||>";
constexpr int kByteValues = 256;

/// Visible characters of Latin-1 stand for themselves. The other bytes get those that follow it.
constexpr auto kCharacterOfByte = [] {
  std::array<char32_t, kByteValues> characters{};
  for (char32_t byte = 0, next = kByteValues; byte < kByteValues; ++byte) {
    const bool is_visible = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
    characters[byte] = is_visible ? byte : next++;
  }
  return characters;
}();

constexpr auto kByteOfCharacter = [] {
  std::array<int, 2 * kByteValues> bytes{};
  bytes.fill(-1);
  for (int byte = 0; byte < kByteValues; ++byte) bytes[kCharacterOfByte[byte]] = byte;
  return bytes;
}();

std::u32string CodesOf(std::string_view text) {
  return utf_to_utf<char32_t>(text.data(), text.data() + text.size());
}

/// The size of the first of the runs that tokens never cross: an English contraction, or any space
/// and then characters of one kind.
size_t FirstRun(std::u32string_view text) {
  for (const std::u32string_view ending : {U"'s", U"'t", U"'re", U"'ve", U"'m", U"'ll", U"'d"}) {
    if (text.starts_with(ending)) return ending.size();
  }
  size_t end = text.size() > 1 && text[0] == U' ' ? 1 : 0;
  const CharacterKind kind = KindOfCharacter(text[end++]);
  while (end < text.size() && text[end] != U' ' && KindOfCharacter(text[end]) == kind) ++end;
  return end;
}

}  // namespace

BytePieces BytePieces::Read(Reader& reader) {
  constexpr std::string_view kEnd = "</Tokens>";
  std::vector<std::string> names;
  if (const std::optional<std::string> tensor = TryReadReference(reader)) {
    names = Split(reader.weights->Text(*tensor));
    for (const std::string& name : names) RequireText(name);
    reader.ExpectToken(kEnd);
  } else {
    const int count = reader.ReadSize();
    for (std::string name = reader.ReadWord(kEnd); !EqualsIgnoringCase(name, kEnd);
         name = reader.ReadWord(kEnd))
      names.push_back(std::move(name));
    Require(std::ssize(names) == count, "found {} tokens, but the count before them is {}",
            names.size(), count);
  }
  std::ranges::replace(names, std::string(kEmptyName), std::string());
  return BytePieces(std::move(names));
}

void BytePieces::Write(Writer& writer) const {
  constexpr int kPerLine = 30;
  std::vector<std::string> names = names_;
  std::ranges::replace(names, std::string(), std::string(kEmptyName));
  writer.WriteToken("<Tokens>");
  if (TensorSink* sink = writer.Sink()) {
    writer.WriteToken(sink->AddText("tokens", Join(names, "\n")));
  } else {
    writer.WriteInt(Size());
    for (int token = 0; token < Size(); ++token) {
      if (token % kPerLine == 0) writer.WriteText("\n");
      writer.WriteToken(names[token]);
    }
  }
  writer.WriteTokenLine("</Tokens>");
}

bool BytePieces::IsSpecial(int token) const {
  return NameOf(token).starts_with("<|") && NameOf(token).ends_with("|>");
}

std::string BytePieces::NameOfByte(char byte) {
  return utf_to_utf<char>(std::u32string(1, kCharacterOfByte[static_cast<uint8_t>(byte)]));
}

std::string BytePieces::BytesOf(int token) const {
  if (IsSpecial(token)) return "";
  std::string bytes;
  for (const char32_t code : CodesOf(NameOf(token))) {
    // A token that somebody has added is plain text.
    if (code >= kByteOfCharacter.size() || kByteOfCharacter[code] < 0) return NameOf(token);
    bytes += static_cast<char>(kByteOfCharacter[code]);
  }
  return bytes;
}

std::string BytePieces::Decode(const std::vector<int>& tokens) const {
  std::string bytes;
  for (const int token : tokens) bytes += BytesOf(token);
  return Join(Split(utf_to_utf<char>(bytes)), " ");
}

BytePieceEncoder::BytePieceEncoder(const BytePieces& pieces) {
  tokens_.reserve(pieces.Size());
  for (int token = 0; token < pieces.Size(); ++token) {
    if (!pieces.IsSpecial(token)) tokens_.emplace(pieces.NameOf(token), token);
  }
}

std::vector<std::string> BytePieceEncoder::Parts(std::string_view name, int limit) const {
  return MergePairs(name, [&](const std::string& joined) {
    const auto token = tokens_.find(joined);
    return token != tokens_.end() && token->second < limit ? token->second : kNotMerged;
  });
}

std::vector<int> BytePieceEncoder::Encode(std::string_view text) const {
  const std::u32string codes = CodesOf(text);
  std::vector<int> tokens;
  for (std::u32string_view rest = codes; !rest.empty();) {
    const size_t size = FirstRun(rest);
    const std::string run = utf_to_utf<char>(std::u32string(rest.substr(0, size)));
    rest.remove_prefix(size);
    Require(size <= kLongestMergedWord, "found the word {} of {} characters, expected at most {}",
            Quoted(run), size, kLongestMergedWord);
    std::string name;
    for (const char byte : run) name += BytePieces::NameOfByte(byte);
    for (const std::string& part : Parts(name, INT32_MAX)) {
      Require(tokens_.contains(part), "the model's tokens cannot spell {}", Quoted(run));
      tokens.push_back(tokens_.at(part));
    }
  }
  return tokens;
}

}  // namespace linnet
