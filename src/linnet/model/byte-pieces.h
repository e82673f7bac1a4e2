#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "linnet/io/reader.h"
#include "linnet/io/writer.h"

namespace linnet {

/// The tokens of byte-level BPE (Radford et al., 2019), in the order that they were learned. A name
/// has a visible character for each byte, as GPT-2's have: Ġ is a space. Names such as <|en|> are
/// special tokens, which stand for no text.
class BytePieces {
 public:
  BytePieces() = default;
  explicit BytePieces(std::vector<std::string> names) : names_(std::move(names)) {}

  /// Reads what follows <Tokens>.
  static BytePieces Read(Reader& reader);
  void Write(Writer& writer) const;

  int Size() const { return static_cast<int>(names_.size()); }
  const std::string& NameOf(int token) const { return names_.at(token); }
  bool IsSpecial(int token) const;
  /// They may be a part of a character.
  std::string BytesOf(int token) const;
  /// Parts of characters are left out.
  std::string Decode(const std::vector<int>& tokens) const;

  /// A byte's character in the names.
  static std::string NameOfByte(char byte);

 private:
  std::vector<std::string> names_;
};

/// Turns text into tokens. Of all neighbours that together are a token, it joins the earliest
/// token's first.
class BytePieceEncoder {
 public:
  /// They must outlive this.
  explicit BytePieceEncoder(const BytePieces& pieces);

  /// The text has single spaces, as after NormalizeText. Throws if a byte has no token.
  std::vector<int> Encode(std::string_view text) const;
  /// The names that this one is cut into by the tokens before `limit`. For a learned token and its
  /// own number, those are the two that were joined to make it.
  std::vector<std::string> Parts(std::string_view name, int limit) const;

 private:
  std::unordered_map<std::string_view, int> tokens_;
};

}  // namespace linnet
