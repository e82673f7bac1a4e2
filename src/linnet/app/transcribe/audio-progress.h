#pragma once

#include <optional>
#include <string>

#include "linnet/base/progress-bar.h"
#include "linnet/io/output.h"

namespace linnet {

/// A source's or a recording's part of the whole job, which runs from 0 to 1. One without a size
/// has no known end, as live audio has not.
struct JobPart {
  double start = 0;
  double size = 0;

  /// The one at `index` among `count` equal pieces of this.
  JobPart Piece(size_t index, size_t count) const {
    const double piece = size / static_cast<double>(count);
    return {start + piece * static_cast<double>(index), piece};
  }
};

/// The bar that a terminal shows while recordings are read.
class AudioProgress {
 public:
  AudioProgress();

  /// `share` of this part is done. A part with no known end takes the bar away.
  void Show(JobPart part, double share, std::string_view key);
  void Hide() { bar_.reset(); }

 private:
  bool is_wanted_;
  std::optional<ProgressBar> bar_;
};

/// Standard output, which may share its terminal with the bar. The bar takes a line of its own, so
/// there a line is held back until it is whole.
class OutputBesideBar {
 public:
  OutputBesideBar();

  void Write(std::string_view text) { held_ += text; }
  void Flush();

 private:
  Output output_{"-"};
  bool is_terminal_;
  std::string held_;
};

}  // namespace linnet
