#pragma once

#include <bit>
#include <span>
#include <string_view>

#include "linnet/io/output.h"

namespace linnet {

static_assert(std::endian::native == std::endian::little, "Kaldi's binary files are little-endian");

/// Writes Kaldi's tokens and numbers, as text or binary.
class Writer {
 public:
  /// Starts with the binary mark, if binary.
  Writer(Output& output, bool binary);

  bool IsBinary() const { return binary_; }

  void WriteToken(std::string_view token);
  /// In text, a newline follows.
  void WriteTokenLine(std::string_view token);
  void WriteInt(int value);
  /// Text has seven significant digits, as Kaldi's does.
  void WriteFloat(float value);
  void WriteBool(bool value);
  void WriteIntList(std::span<const int> values);
  /// Layout that only the text form has.
  void WriteText(std::string_view text);
  void WriteTextNumber(double value);

  template <typename T>
  void WriteRaw(std::span<const T> values) {
    output_.Write({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }

 private:
  template <typename T>
  void WriteSized(T value);

  Output& output_;
  bool binary_;
};

}  // namespace linnet
