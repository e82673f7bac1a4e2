// The safetensors file that a model's text refers to. docs/formats.md has the layout.
#pragma once

#include <string>

#include "linnet/base/random.h"
#include "linnet/io/reader.h"
#include "linnet/io/safetensors-header.h"

namespace linnet {

class WeightsFile {
 public:
  static constexpr std::string_view kFileTag = "<WeightsFile>";
  static constexpr std::string_view kIdTag = "<WeightsId>";
  static constexpr std::string_view kExtension = ".safetensors";
  static constexpr std::string_view kIdKey = "linnet-weights-id";
  /// An int8 matrix's scales are the tensor of its name with this added.
  static constexpr std::string_view kScalesSuffix = ".scales";
  static constexpr char kReferenceMark = '@';

  /// Reads what follows <WeightsFile>, and opens that file beside the text. Any `bytes` stand in
  /// for it, and must outlive this.
  WeightsFile(Reader& text, std::string_view bytes);

  const std::string& Name() const { return name_; }
  /// Empty if its bytes were given.
  const std::string& Path() const { return path_; }
  /// Null if there is no such tensor.
  const SafetensorsHeader::Entry* Find(const std::string& tensor) const;
  /// A matrix or a vector as a binary model has it, so that one reader serves both.
  std::string InBinaryForm(const std::string& tensor) const;
  /// A tensor of bytes.
  std::string Text(const std::string& tensor) const;

  /// For the prototype's lines in the text. Its seed is fixed, so that each load gives one model.
  Random random{0};

 private:
  void OpenBeside(Reader& text);
  const SafetensorsHeader::Entry& Get(const std::string& tensor) const;
  void AppendBytes(const std::string& tensor, std::string_view type, int element_size,
                   std::string& out) const;

  std::string name_;
  std::string path_;
  Descriptor file_;
  std::string_view memory_;
  int64_t data_size_ = 0;
  SafetensorsHeader header_;
};

/// Whether a reference follows, such as @3.bias.
bool AtReference(Reader& reader);
/// The name in that reference. Nothing if something else follows.
std::optional<std::string> TryReadReference(Reader& reader);

/// "3 x 4" for a matrix, or "3 values".
std::string DescribeShape(const std::vector<int64_t>& shape);

}  // namespace linnet
