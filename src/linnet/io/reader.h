#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "linnet/base/error.h"
#include "linnet/io/input.h"

namespace linnet {

class WeightsFile;

/// In bytes, of a token, a key or a symbol.
inline constexpr size_t kLongestToken = 4096;

/// Reads Kaldi's tokens and numbers, as text or binary. Its errors say what was found and
/// expected; the caller adds Position(), most easily through Located().
class Reader {
 public:
  /// Models and prototypes may hold `#` comments, and must not hold NaN or infinity.
  enum class Content : uint8_t { kData, kModel };

  /// Looks for the binary mark or a byte-order mark, and passes over it.
  explicit Reader(Input& input, Content content = Content::kData);

  bool IsBinary() const { return binary_; }
  bool RefusesNonFinite() const { return content_ == Content::kModel; }
  Input& Source() { return input_; }
  std::string Position() const { return input_.Position(binary_); }

  /// Runs `work`, and gives its error the position where reading stopped.
  template <typename Work>
  decltype(auto) Located(const Work& work) {
    try {
      return work();
    } catch (Error& error) {
      error.Locate(Position());
      throw;
    }
  }

  /// Passes over white space and comments.
  bool AtEnd();
  /// Passes over spaces, but not over a newline.
  bool AtLineEnd();

  /// The next token, number or bracket, or nothing at the end. It lasts until the next call.
  std::string_view PeekToken();
  /// Whether a token such as <Name> follows. In binary data this is safe before any value.
  bool AtTag();
  /// Tokens ignore case.
  bool TryToken(std::string_view token);
  void ExpectToken(std::string_view token);
  std::string ReadToken(std::string_view expected);
  /// All up to the next white space, even a `#`: a file name or a symbol.
  std::string ReadWord(std::string_view expected);

  int ReadInt();
  /// An int that is not negative.
  int ReadSize();
  double ReadDouble();
  float ReadFloat();
  bool ReadBool();
  /// `[ 1 2 3 ]`, as models store it.
  std::vector<int> ReadIntList();

  /// Appends the plainly written numbers that follow on this line, and leaves all else, errors
  /// included, to the functions above. It is how large text matrices are read quickly.
  template <typename Number>
  void ReadPlainNumbers(std::vector<Number>& values);

  void ReadBytes(void* to, size_t count);
  template <typename T>
  T ReadRaw() {
    T value;
    ReadBytes(&value, sizeof(T));
    return value;
  }
  /// Memory follows the data that arrives, not the count that a header claims.
  template <typename T>
  std::vector<T> ReadRawArray(int64_t count) {
    constexpr int64_t kFirstChunk = (int64_t{1} << 16) / sizeof(T);
    std::vector<T> values;
    for (int64_t have = 0; have < count; have = std::ssize(values)) {
      values.resize(std::min(count, std::max(4 * have, kFirstChunk)));
      ReadBytes(values.data() + have, (values.size() - have) * sizeof(T));
    }
    return values;
  }

  /// Throws "found (the next token), expected ...", or that the data ends.
  [[noreturn]] void Unexpected(std::string_view expected, std::string_view hint = "");

  /// What references such as @3.bias point into, if the text has named a file.
  WeightsFile* weights = nullptr;

 private:
  /// PeekToken, which stops at the limit, for a token that is to be used.
  std::string_view PeekWholeToken(std::string_view expected);
  void SkipToken(size_t size);

  template <typename Number>
  Number ReadTextNumber(std::string_view expected);

  Input& input_;
  Content content_;
  bool binary_;
};

}  // namespace linnet
