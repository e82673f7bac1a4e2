// The kinds of value that a table can hold. Another folder adds one by overloading these.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "linnet/io/input.h"
#include "linnet/io/output.h"
#include "linnet/matrix/cu-matrix.h"

namespace linnet {

/// For each frame, pairs of a class and its weight.
using Posterior = std::vector<std::vector<std::pair<int, float>>>;

struct ValueSource {
  Input& input;
  /// Whether the value is all that the input holds, unlike in an archive.
  bool alone;
  /// What a script gave in square brackets after the name. A reader that applies it clears it.
  std::string_view range;
};

void ReadValue(ValueSource& source, CuMatrix<float>& value);
void ReadValue(ValueSource& source, std::vector<float>& value);
void ReadValue(ValueSource& source, std::vector<int>& value);
void ReadValue(ValueSource& source, Posterior& value);
void ReadValue(ValueSource& source, int& value);
void ReadValue(ValueSource& source, float& value);

void WriteValue(Output& output, bool binary, ConstMatrixView value);
void WriteValue(Output& output, bool binary, const std::vector<float>& value);
void WriteValue(Output& output, bool binary, const std::vector<int>& value);
void WriteValue(Output& output, bool binary, const Posterior& value);
void WriteValue(Output& output, bool binary, float value);

}  // namespace linnet
