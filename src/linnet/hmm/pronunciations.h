#pragma once

#include <span>
#include <vector>

#include "linnet/io/input.h"
#include "linnet/model/hybrid.h"

namespace linnet {

/// Which runs of phones can be a word. A graph does not tell, because its words lie wherever
/// determinising has put them.
class Pronunciations {
 public:
  struct Match {
    std::vector<int> lengths;  // Of the runs that are the word, in phones.
    bool may_grow = false;     // Whether more phones could give another.
  };

  /// Knows nothing, unless the phones' names end in _B, _I, _E and _S, as Kaldi's do by default:
  /// they begin a word, lie inside it, end it, or are all of it. The others are silence.
  explicit Pronunciations(const Hybrid& hybrid);
  /// Reads phones/align_lexicon.int, with lines of a word's number twice and its phones' numbers.
  void ReadLexicon(Input& input);

  bool Empty() const { return places_.empty() && entries_.empty(); }
  /// Whether the phone may stand between words.
  bool IsSilence(int phone) const;
  /// Looks for the word at the start of these phones.
  Match Find(int word, std::span<const int> phones) const;

 private:
  enum class Place : uint8_t { kOutside, kBegin, kInside, kEnd, kWhole };

  struct Entry {
    int word;
    std::vector<int> phones;
  };

  static Place PlaceOf(std::string_view name);
  Match FindByPlaces(std::span<const int> phones) const;
  Match FindInLexicon(int word, std::span<const int> phones) const;

  std::vector<Place> places_;   // By phone.
  std::vector<Entry> entries_;  // Sorted by word. Word 0 is the silence between words.
};

}  // namespace linnet
