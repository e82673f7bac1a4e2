#include "linnet/matrix/sequence-layout.h"

#include <algorithm>
#include <limits>
#include <list>
#include <mutex>
#include <numeric>

#include "linnet/matrix/matrix-buffer.h"

namespace linnet {

struct SequenceLayout::Shared {
  struct Tables {
    Device device;
    MatrixBuffer starts;
    MatrixBuffer row_sequences;
    std::list<std::any> others;
  };

  int rows = 0;
  int streams = 0;
  std::vector<Sequence> sequences;
  std::vector<int> lengths_before;
  bool pooled = false;
  std::mutex mutex;
  std::vector<std::pair<FrameMap, SequenceLayout>> mapped;
  std::list<Tables> tables;

  Tables& On(Device device) {
    const auto found = std::ranges::find(tables, device, &Tables::device);
    return found != tables.end() ? *found : tables.emplace_back(Tables{.device = device});
  }
};

SequenceLayout::SequenceLayout(const std::vector<int>& stream_lengths, std::vector<Reset> resets,
                               std::vector<int> lengths_before)
    : shared_(std::make_shared<Shared>()) {
  const auto streams = static_cast<int>(stream_lengths.size());
  for (const auto [stream, frame] : resets) {
    Require(stream >= 0 && stream < streams && frame >= 0 && frame <= stream_lengths[stream],
            "the reset at frame {} of stream {} is outside the batch", frame, stream);
  }
  std::ranges::sort(resets, {}, [](Reset reset) { return std::pair(reset.stream, reset.frame); });
  auto reset = resets.begin();
  int row = 0;
  for (int stream = 0; stream < streams; ++stream) {
    const int length = stream_lengths[stream];
    Require(length >= 0 && length <= std::numeric_limits<int>::max() / 2 - row,
            "a batch cannot hold a stream of {} frames after {} others", length, row);
    int start = 0;
    for (; reset != resets.end() && reset->stream == stream; ++reset) {
      shared_->sequences.push_back({row + start, reset->frame - start, stream});
      start = reset->frame;
    }
    shared_->sequences.push_back({row + start, length - start, stream});
    row += length;
  }
  shared_->rows = row;
  shared_->streams = streams;
  shared_->lengths_before = std::move(lengths_before);
}

SequenceLayout SequenceLayout::Mapped(const FrameMap& map) const {
  if (map.KeepsFrames() || IsPooled()) return *this;
  const std::scoped_lock lock(shared_->mutex);
  for (const auto& [known, layout] : shared_->mapped) {
    if (known == map) return layout;
  }
  SequenceLayout layout;
  Shared& mapped = *layout.shared_;
  for (const Sequence& sequence : Sequences()) {
    const int64_t length = map.Rows(sequence.length);
    Require(length <= std::numeric_limits<int>::max() / 2 - mapped.rows,
            "a batch cannot hold a sequence of {} rows after {} others", length, mapped.rows);
    mapped.sequences.push_back({mapped.rows, static_cast<int>(length), sequence.stream});
    mapped.rows += static_cast<int>(length);
  }
  for (const int length : shared_->lengths_before)
    mapped.lengths_before.push_back(static_cast<int>(map.Rows(length)));
  mapped.streams = shared_->streams;
  mapped.pooled = map.pooled;
  return shared_->mapped.emplace_back(map, layout).second;
}

bool SequenceLayout::IsPooled() const { return shared_->pooled; }

int64_t SequenceLayout::RowsBefore() const {
  const std::vector<int>& lengths = shared_->lengths_before;
  return std::accumulate(lengths.begin(), lengths.end(), int64_t{0});
}

int SequenceLayout::NumRows() const { return shared_->rows; }
int SequenceLayout::NumStreams() const { return shared_->streams; }

const std::vector<SequenceLayout::Sequence>& SequenceLayout::Sequences() const {
  return shared_->sequences;
}

ConstMatrixView SequenceLayout::SequenceStarts(Device device) const {
  const std::scoped_lock lock(shared_->mutex);
  MatrixBuffer& table = shared_->On(device).starts;
  if (table.NumRows() == 0) {
    std::vector<int> starts;
    for (const Sequence& sequence : Sequences()) starts.push_back(sequence.first_row);
    starts.push_back(NumRows());
    table.Assign(ViewOf(starts), DataType::kInt32, device);
  }
  return table;
}

ConstMatrixView SequenceLayout::RowSequences(Device device) const {
  const std::scoped_lock lock(shared_->mutex);
  MatrixBuffer& table = shared_->On(device).row_sequences;
  if (table.NumRows() == 0) {
    std::vector<int> owners;
    for (int index = 0; const Sequence& sequence : Sequences()) {
      owners.insert(owners.end(), sequence.length, index++);
    }
    table.Assign(ViewOf(owners), DataType::kInt32, device);
  }
  return table;
}

const std::any& SequenceLayout::FindTable(const std::type_info& type, Device device,
                                          FunctionRef<std::any()> make) const {
  const std::scoped_lock lock(shared_->mutex);
  std::list<std::any>& tables = shared_->On(device).others;
  const auto found =
      std::ranges::find_if(tables, [&](const std::any& table) { return table.type() == type; });
  return found != tables.end() ? *found : tables.emplace_back(make());
}

}  // namespace linnet
