#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "linnet/io/reader.h"
#include "linnet/io/writer.h"

namespace linnet {

/// The names of a network's outputs. For CTC one of them is the blank. If <space> is among them
/// they are characters; otherwise they are words, or other units that spaces separate.
class Symbols {
 public:
  static constexpr std::string_view kBlank = "<blk>";
  static constexpr std::string_view kSpace = "<space>";

  Symbols() = default;
  explicit Symbols(const std::vector<std::string>& names);
  /// The blank and every unit of the transcripts, in byte order.
  static Symbols Collect(const std::vector<std::string_view>& transcripts, bool characters);

  /// Reads what follows <Symbols>.
  static Symbols Read(Reader& reader);
  void Write(Writer& writer) const;

  bool Empty() const { return names_.empty(); }
  int Size() const { return static_cast<int>(names_.size()); }
  const std::vector<std::string>& Names() const { return names_; }
  bool HasBlank() const { return ids_.contains(kBlank); }
  /// Its place, or 0 if there is none.
  int Blank() const { return HasBlank() ? ids_.find(kBlank)->second : 0; }
  bool AreCharacters() const { return ids_.contains(kSpace); }

  /// Throws on a unit that is not among the symbols.
  std::vector<int> Encode(std::string_view transcript) const;
  std::string Decode(const std::vector<int>& ids) const;

 private:
  std::vector<std::string> names_;
  std::map<std::string, int, std::less<>> ids_;
};

}  // namespace linnet
