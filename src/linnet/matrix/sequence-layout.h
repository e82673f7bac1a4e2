#pragma once

#include <any>
#include <cstdint>
#include <memory>
#include <vector>

#include "linnet/base/function-ref.h"
#include "linnet/matrix/frame-map.h"
#include "linnet/matrix/view.h"

namespace linnet {

/// Which rows of a batch belong together.
///
/// A batch is its streams' frames, one stream after another, with no padding. A stream may carry
/// recurrent state from one batch to the next. Resets cut a stream into sequences, and no
/// component looks across the edge of a sequence.
class SequenceLayout {
 public:
  /// A new sequence starts, from zero state, at this frame of this stream.
  struct Reset {
    int stream;
    int frame;
  };

  struct Sequence {
    int first_row;
    int length;  // A reset at frame 0 leaves an empty sequence before it.
    int stream;
  };

  SequenceLayout() : SequenceLayout(std::vector<int>()) {}
  /// Where a batch is a share of a larger one, `lengths_before` has the sequences before it.
  explicit SequenceLayout(const std::vector<int>& stream_lengths, std::vector<Reset> resets = {},
                          std::vector<int> lengths_before = {});
  static SequenceLayout Single(int frames) { return SequenceLayout(std::vector{frames}); }

  /// The same sequences after a layer. It is built once, and shares its tables with later calls.
  SequenceLayout Mapped(const FrameMap& map) const;

  /// Whether each row stands for its whole sequence.
  bool IsPooled() const;
  /// Of the larger batch, which dropout counts too.
  int64_t RowsBefore() const;
  int NumRows() const;
  int NumStreams() const;
  const std::vector<Sequence>& Sequences() const;

  // Tables for the kernels, built on first use and shared by copies of the layout.

  /// An int32 vector: each sequence's first row, then the number of rows.
  ConstMatrixView SequenceStarts(Device device) const;
  /// An int32 vector: each row's sequence.
  ConstMatrixView RowSequences(Device device) const;
  /// A table of the caller's own, made as Table(layout, device).
  template <typename Table>
  const Table& TableOf(Device device) const {
    using Held = std::shared_ptr<const Table>;
    const auto make = [&] { return std::any(std::make_shared<const Table>(*this, device)); };
    return *std::any_cast<const Held&>(FindTable(typeid(Held), device, make));
  }

 private:
  const std::any& FindTable(const std::type_info& type, Device device,
                            FunctionRef<std::any()> make) const;

  struct Shared;
  std::shared_ptr<Shared> shared_;
};

/// Where the rows of an operation's output lie among those of its input. Output t of a sequence
/// belongs to its frame `origin + t * stride`. In a batch the origin is 0. A stream puts its
/// history before the new frames, and asks only for the outputs that are new.
struct Framing {
  const SequenceLayout& in;
  const SequenceLayout& out;
  int origin = 0;
};

}  // namespace linnet
