#include "linnet/io/writer.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <string>

#include "linnet/base/text.h"

namespace linnet {

using namespace std::string_view_literals;

Writer::Writer(Output& output, bool binary) : output_(output), binary_(binary) {
  if (binary) output.Write("\0B"sv);
}

template <typename T>
void Writer::WriteSized(T value) {
  static_assert(sizeof(T) == 4);
  output_.Write("\4");
  WriteRaw<T>({&value, 1});
}

void Writer::WriteToken(std::string_view token) {
  output_.Write(token);
  output_.Write(" ");
}

void Writer::WriteTokenLine(std::string_view token) {
  WriteToken(token);
  WriteText("\n");
}

void Writer::WriteInt(int value) {
  if (binary_) {
    WriteSized(value);
  } else {
    WriteToken(std::to_string(value));
  }
}

void Writer::WriteFloat(float value) {
  if (binary_) {
    WriteSized(value);
  } else if (sink_ != nullptr) {
    WriteToken(fmt::format("{}", value));
  } else {
    WriteTextNumber(value);
  }
}

void Writer::WriteTensor(std::string_view name, FunctionRef<void(Writer&)> write) {
  if (sink_ == nullptr) {
    write(*this);
    return;
  }
  Output binary_form;
  Writer binary(binary_form, /*binary=*/true);
  write(binary);
  WriteToken(sink_->AddValues(name, binary_form.Text()));
}

void Writer::WriteBool(bool value) {
  output_.Write(value ? "T" : "F");
  if (!binary_) output_.Write(" ");
}

void Writer::WriteIntList(std::span<const int> values) {
  if (binary_) {
    WriteInt(static_cast<int>(values.size()));
    WriteRaw(values);
    return;
  }
  WriteToken("[");
  for (const int value : values) WriteInt(value);
  WriteText("]\n");
}

void Writer::WriteText(std::string_view text) {
  if (binary_) return;
  if (!one_line_) {
    output_.Write(text);
  } else if (!Trim(text).empty()) {
    WriteToken(Trim(text));
  }
}

void Writer::WriteTextNumber(double value) {
  std::array<char, 32> text{};
  char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::general, 7).ptr;
  *end++ = ' ';
  output_.Write({text.data(), end});
}

}  // namespace linnet
