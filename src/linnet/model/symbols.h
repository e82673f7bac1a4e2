#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "linnet/io/reader.h"
#include "linnet/io/writer.h"

namespace linnet {

/// The names of a network's outputs. For CTC one of them is the blank. If <space> is among them
/// they are characters, and if some start with U+2581 they are word pieces. Otherwise they are
/// words, or other units that spaces separate. A Spacing overrides that.
class Symbols {
 public:
  static constexpr std::string_view kBlank = "<blk>";
  static constexpr std::string_view kSpace = "<space>";
  /// A name that starts so, such as <silent:unk>, adds nothing to the text.
  static constexpr std::string_view kSilent = "<silent:";
  /// A frame classifier's class for the time without a label.
  static constexpr std::string_view kNone = "<none>";

  /// A symbol that spells the bytes from one place in a text to another.
  struct Arc {
    int from;
    int to;
    int symbol;
  };
  /// Every way to spell a text, as paths from place 0 to its end. The arcs are sorted by `from`.
  struct Spellings {
    std::string text;  // In NFD, with a space before it if the symbols bring their own.
    std::vector<Arc> arcs;

    std::vector<int> Shortest() const;
  };

  /// Whether a space comes between two symbols.
  enum class Spacing : uint8_t {
    kByNames,
    kJoined,  // Never: they are characters, though none of them is <space>.
    kSpaced   // Always: they are units such as phones, though one of them is <space>.
  };

  /// How Encode cuts a word into pieces. A model knows only the cuts that it was trained on.
  enum class Cutting : uint8_t {
    kFewestPieces,
    kByMerges  // As byte-pair encoding does, with the pieces in the order that they were learned.
  };

  Symbols() = default;
  explicit Symbols(const std::vector<std::string>& names, Spacing spacing = Spacing::kByNames,
                   Cutting cutting = Cutting::kFewestPieces);
  /// The blank and every unit of the transcripts, in byte order. A tag such as <unk> counts as one
  /// character.
  static Symbols Collect(const std::vector<std::string_view>& transcripts, bool characters);

  /// Reads what follows <Symbols>.
  static Symbols Read(Reader& reader);
  void Write(Writer& writer) const;

  bool Empty() const { return names_.empty(); }
  int Size() const { return static_cast<int>(names_.size()); }
  const std::vector<std::string>& Names() const { return names_; }
  /// By its name, or by one that looks the same.
  std::optional<int> Find(std::string_view name) const;
  /// It is called <blk> or <blank>.
  bool HasBlank() const { return blank_ >= 0; }
  /// Its place, or 0 if there is none.
  int Blank() const { return HasBlank() ? blank_ : 0; }
  bool AreCharacters() const { return kind_ == Kind::kCharacters; }
  bool AreWords() const { return kind_ == Kind::kWords; }
  /// What a symbol adds to a text. One that starts a word starts with a space.
  const std::string& TextOf(int id) const { return texts_.at(id); }

  /// These throw on a unit that is not among the symbols.
  Spellings Spell(std::string_view text) const;
  std::vector<int> Encode(std::string_view transcript) const;
  /// The text if it can be spelt, or else in the case that can. Throws if none can.
  std::string InKnownCase(std::string_view text) const;
  std::string Decode(const std::vector<int>& ids) const;

 private:
  enum class Kind : uint8_t { kWords, kCharacters, kPieces };

  void AddSpellings(int id);
  /// For a transcript that is cut into word pieces already, with spaces between them.
  std::vector<int> EncodePieces(std::string_view transcript) const;
  std::vector<int> EncodeByMerges(const std::string& word) const;
  [[noreturn]] void RefuseUnit(const std::string& text, size_t place) const;

  std::vector<std::string> names_;
  std::map<std::string, int, std::less<>> ids_;
  Kind kind_ = Kind::kWords;
  Spacing spacing_ = Spacing::kByNames;  // Unless the names say the same.
  Cutting cutting_ = Cutting::kFewestPieces;
  int blank_ = -1;
  std::vector<std::string> texts_;
  std::multimap<std::string, int, std::less<>> by_text_;  // In NFD.
};

}  // namespace linnet
