#pragma once

#include <span>
#include <string>

#include "linnet/base/options.h"
#include "linnet/model/model.h"

namespace linnet {

/// nnet-copy: reads a model, edits it, and writes it in the form that is asked for.
class CopyJob {
 public:
  void Register(Options& options);
  /// Elsewhere the last of a repeated flag counts, but here that would silently drop an edit.
  static void RefuseRepeatedEdits(std::span<char* const> words);
  void Run(const Options& options, const std::string& from, const std::string& to) const;

 private:
  void RequireFlagsAgree(const Options& options) const;
  void Edit(const Options& options, Model& model) const;
  void WriteOneFile(const Model& model, bool binary, Output& output) const;
  void WritePair(Model model, bool converts, const std::string& path) const;

  bool binary_ = true;
  std::string weights_ = "inside";
  std::string precision_ = "fp32";
  std::string calibration_audio_;
  std::string branch_;
  int remove_first_ = 0;
  int remove_last_ = 0;
  float dropout_rate_ = -1;
  std::string insert_before_;
  std::string insert_after_;
  std::string replace_;
  std::string delete_;
  std::string with_;
  bool keep_names_ = true;
  int seed_ = 777;
};

}  // namespace linnet
