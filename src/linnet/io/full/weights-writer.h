// A model as a short text, and a safetensors file beside it.
#pragma once

#include <deque>
#include <filesystem>
#include <set>

#include "linnet/io/full/safetensors-writer.h"
#include "linnet/io/writer.h"

namespace linnet {

/// Collects the tensors while a text is written, and then writes both files.
class WeightsWriter final : public TensorSink {
 public:
  /// Throws if the weights would replace a file that is not this text's.
  explicit WeightsWriter(std::string_view text_path);

  std::string AddValues(std::string_view name, std::string binary_form) override;
  std::string AddText(std::string_view name, std::string text) override;

  /// Puts the lines that name the weights before the text.
  void WriteFiles(std::string_view text) const;

 private:
  void RequireOwnWeights() const;
  std::string UnusedName(std::string_view wanted);

  std::filesystem::path text_path_;
  std::filesystem::path weights_path_;
  std::deque<std::string> contents_;
  std::vector<RawTensor> tensors_;  // They point into the contents.
  std::set<std::string> names_;
};

}  // namespace linnet
