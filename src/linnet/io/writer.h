#pragma once

#include <bit>
#include <span>
#include <string>
#include <string_view>

#include "linnet/base/function-ref.h"
#include "linnet/io/output.h"

namespace linnet {

static_assert(std::endian::native == std::endian::little, "Kaldi's binary files are little-endian");

/// Takes the tensors of a text that only refers to them. Each call returns the reference.
class TensorSink {
 public:
  virtual ~TensorSink() = default;
  /// A matrix or a vector, as a binary file has it.
  virtual std::string AddValues(std::string_view name, std::string binary_form) = 0;
  virtual std::string AddText(std::string_view name, std::string text) = 0;

  std::string prefix;  // Of the names.
};

/// Writes Kaldi's tokens and numbers, as text or binary.
class Writer {
 public:
  /// Starts with the binary mark, if binary.
  Writer(Output& output, bool binary);
  /// Text that refers to its tensors, and whose own numbers keep every bit.
  Writer(Output& output, TensorSink& tensors) : output_(output), binary_(false), sink_(&tensors) {}

  bool IsBinary() const { return binary_; }
  /// Null unless tensors are separate.
  TensorSink* Sink() const { return sink_; }
  /// While it is on, text has no newlines.
  void SetOneLine(bool on) { one_line_ = on; }
  /// `write` gives one matrix or vector to the writer that it gets.
  void WriteTensor(std::string_view name, FunctionRef<void(Writer&)> write);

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
  TensorSink* sink_ = nullptr;
  bool one_line_ = false;
};

}  // namespace linnet
