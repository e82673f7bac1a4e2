#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace linnet {

/// Words, numbered from 0 in the order of their arrival.
class WordTable {
 public:
  static constexpr int kAbsent = -1;

  WordTable() = default;
  /// From the result of Lines.
  explicit WordTable(std::string_view lines);

  int Size() const { return static_cast<int>(starts_.size()) - 1; }
  /// The view lasts until the next Add.
  std::string_view operator[](int id) const {
    return {lines_.data() + starts_[id], starts_[id + 1] - starts_[id] - 1};
  }
  /// The word's id, or kAbsent.
  int Find(std::string_view word) const;
  /// Lets the memory for these words arrive while other work is done.
  void Prefetch(std::span<const std::string_view> words) const;
  bool Contains(std::string_view word) const { return Find(word) != kAbsent; }
  /// The ids, in the byte order of their words.
  std::vector<int> SortedIds() const;
  /// Every word, with a newline after each.
  const std::string& Lines() const { return lines_; }

  /// Returns the word's id, whether it is new or not.
  int Add(std::string_view word);

 private:
  /// A short word lies whole in its slot, so that finding it misses the cache only once.
  struct Slot {
    static constexpr size_t kLongestHeld = 11;
    /// One with the word's bytes and size, or with its hash if it is too long.
    static Slot For(std::string_view word);

    uint64_t ends_or_hash = 0;
    uint32_t middle_and_size = 0;
    int id = kAbsent;
  };

  size_t HomeOf(const Slot& key) const;
  /// The slot that has the word, or else the free one where it belongs.
  size_t PlaceOf(std::string_view word, const Slot& key) const;
  void MakeRoomFor(size_t words);

  std::string lines_;
  std::vector<uint32_t> starts_ = {0};
  std::vector<Slot> slots_ = {Slot()};  // A hash table: a power of two, and at most half full.
};

/// Whether a word is printable ASCII, which no Unicode normalisation changes.
bool IsPlainWord(std::string_view word);

}  // namespace linnet
