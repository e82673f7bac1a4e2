#include "linnet/matrix/ops/attention.h"

#include <algorithm>
#include <cmath>

#include "linnet/matrix/cu-matrix.h"
#include "linnet/matrix/ops/launch.h"

namespace linnet {
namespace {

/// How a device likes its work cut.
struct Blocking {
  bool joins_sequences;  // Pads them to one length, for fewer and larger products.
  int unit;              // Sizes are multiples of this.
  int queries;           // In a block.
  int64_t scores;        // The most at once, unless one slice's block has more.
};

// A CPU takes each sequence alone, which keeps its bits the same in any batch, and keeps the scores
// in its cache. Tensor cores want rows of whole 16 bytes.
constexpr Blocking kCpuBlocking{false, 1, 96, 1 << 16};
constexpr Blocking kGpuBlocking{true, 8, 512, 1 << 25};

const Blocking& BlockingFor(ConstMatrixView like) {
  return like.GetDevice().IsGpu() ? kGpuBlocking : kCpuBlocking;
}

/// A chunk is one block, with exactly the keys that it sees, so that it needs no mask of its own.
Blocking InChunks(Blocking blocking, int chunk) {
  if (chunk == 0) return blocking;
  blocking.unit = 1;
  blocking.queries = chunk;
  return blocking;
}

int RoundUp(int size, int unit) { return (size + unit - 1) / unit * unit; }

struct Range {
  int first;
  int count;
};

/// Some queries of some slices, and the keys that they may see.
struct Block {
  Range slices;
  Range queries;
  Range keys;
};

bool IsKept(const Block& block) {
  constexpr int kMostKeys = 256;
  return block.keys.count <= kMostKeys;
}

MatrixBuffer& Next(Attention::KeptWeights& kept) {
  if (kept.next == kept.blocks.size()) kept.blocks.emplace_back();
  return kept.blocks[kept.next++];
}

/// Whether a sequence has queries and no keys, or keys and no queries.
bool HasOneSidedSequence(const Framing& framing) {
  const auto is_empty = [](const SequenceLayout::Sequence& each) { return each.length == 0; };
  return !std::ranges::equal(framing.in.Sequences(), framing.out.Sequences(), {}, is_empty,
                             is_empty);
}

/// The next sequences to take together: as many as padding does not more than double.
Range GroupFrom(int first, const SequenceLayout& layout, const Blocking& blocking) {
  const auto& sequences = layout.Sequences();
  int64_t longest = sequences[first].length;
  int64_t total = longest;
  int end = first + 1;
  for (; blocking.joins_sequences && end < std::ssize(sequences); ++end) {
    longest = std::max<int64_t>(longest, sequences[end].length);
    total += sequences[end].length;
    if (longest * (end + 1 - first) > 2 * total) break;
  }
  return {first, end - first};
}

int Longest(const SequenceLayout& layout, Range sequences) {
  const auto members = std::span(layout.Sequences()).subspan(sequences.first, sequences.count);
  return std::ranges::max(members, {}, &SequenceLayout::Sequence::length).length;
}

}  // namespace

/// Sequences whose slices are padded to one height.
class Attention::Group {
 public:
  enum Role : uint8_t { kQuery, kKey, kValue, kOutput };

  Group(Attention& memory, const AttentionShape& shape, const Framing& framing, Range sequences,
        const Inputs& in)
      : memory_(memory),
        shape_(shape),
        framing_(framing),
        sequences_(sequences),
        in_(in),
        blocking_(InChunks(BlockingFor(in.keys), shape.chunk)),
        width_(in.keys.NumCols()),
        query_height_(RoundUp(Longest(framing.out, sequences), blocking_.unit)),
        key_height_(RoundUp(Longest(framing.in, sequences), blocking_.unit)),
        rotations_(memory.Rotations(shape, key_height_, width_ / shape.heads, in.keys)) {}

  bool Empty() const { return query_height_ == 0 || key_height_ == 0; }

  void SplitInput() {
    Split(kQuery, in_.queries, memory_.queries_);
    Split(kKey, in_.keys, memory_.keys_);
    Split(kValue, in_.values, memory_.values_);
    if (HasDistances()) Split(kQuery, in_.position_queries, memory_.position_queries_);
  }

  void Forward(KeptWeights* kept, MatrixView out) {
    Size(kOutput, memory_.outputs_, out);
    ForEachBlock([&](const Block& block) {
      MatrixBuffer& weights = kept != nullptr && IsKept(block) ? Next(*kept) : memory_.weights_;
      StackedProducts(Weights(block, weights), Transpose::kNo, AtKeys(memory_.values_, block),
                      Transpose::kNo, Write::kSet, AtQueries(memory_.outputs_, block));
    });
    Move(kOutput, memory_.outputs_, out, /*to_stack=*/false);
  }

  void Backward(KeptWeights& kept, ConstMatrixView out_diff, const Diffs& diffs) {
    Split(kOutput, out_diff, memory_.outputs_);
    Size(kQuery, memory_.queries_diff_, out_diff);
    if (HasDistances()) Size(kQuery, memory_.position_queries_diff_, out_diff);
    // Several blocks of queries may see a key.
    const Write write = query_height_ <= blocking_.queries ? Write::kSet : Write::kAdd;
    for (MatrixBuffer* diff : {&memory_.keys_diff_, &memory_.values_diff_}) {
      Size(kKey, *diff, out_diff);
      if (write == Write::kAdd) SetZero(*diff);
    }
    ForEachBlock([&](const Block& block) {
      const MatrixStack weights =
          IsKept(block) ? ScoresIn(Next(kept), block) : Weights(block, memory_.weights_);
      BackwardBlock(block, weights, write);
      if (HasDistances()) BackwardDistances(block, diffs.distances);
    });
    Move(kQuery, memory_.queries_diff_, diffs.queries, /*to_stack=*/false);
    Move(kKey, memory_.keys_diff_, diffs.keys, /*to_stack=*/false);
    Move(kValue, memory_.values_diff_, diffs.values, /*to_stack=*/false);
    if (HasDistances())
      Move(kQuery, memory_.position_queries_diff_, diffs.position_queries, /*to_stack=*/false);
  }

 private:
  bool HasDistances() const { return !in_.distances.Empty(); }
  static bool FollowsKeys(Role role) { return role == kKey || role == kValue; }
  int HeightOf(Role role) const { return FollowsKeys(role) ? key_height_ : query_height_; }
  int NumSlices() const { return sequences_.count * shape_.heads; }

  const int32_t* Starts(const Operation& op, const SequenceLayout& layout,
                        ConstMatrixView like) const {
    return op.Indices(layout.SequenceStarts(like.GetDevice())) + sequences_.first;
  }

  MatrixView Size(Role role, MatrixBuffer& stack, ConstMatrixView like) const {
    const int64_t rows = int64_t{sequences_.count} * shape_.heads * HeightOf(role);
    Require(rows <= INT32_MAX, "the batch is too large for attention with {} heads", shape_.heads);
    return stack.Resize(static_cast<int>(rows), width_ / shape_.heads, like);
  }

  void Split(Role role, ConstMatrixView rows, MatrixBuffer& stack) const {
    Move(role, rows, Size(role, stack, rows), /*to_stack=*/true);
  }

  /// The queries' scale and the rotations are applied on the way, in either direction.
  void Move(Role role, ConstMatrixView from, MatrixView to, bool to_stack) const {
    const SequenceLayout& layout = FollowsKeys(role) ? framing_.in : framing_.out;
    const Operation op("MoveHeads", to);
    op.In(to_stack ? from : ConstMatrixView(to), layout.NumRows(), width_);
    const bool rotates = !rotations_.Empty() && (role == kQuery || role == kKey);
    const auto whole = [&](ConstMatrixView view) {
      return op.In(view, view.NumRows(), view.NumCols());
    };
    op.Run(kernels::MoveHeads{.from = whole(from),
                              .to = op.Out(to),
                              .to_stack = to_stack,
                              .starts = Starts(op, layout, to),
                              .heads = shape_.heads,
                              .height = HeightOf(role),
                              .scale = role == kQuery ? shape_.scale : 1,
                              .rotations = rotates ? whole(rotations_) : kernels::In{},
                              .origin = role == kQuery ? framing_.origin : 0},
           sequences_.count * HeightOf(role), width_ / shape_.heads, shape_.heads);
  }

  Range KeysSeenBy(Range queries) const {
    const int first_position = framing_.origin + queries.first;
    const int first = std::max(first_position - shape_.past, 0) / blocking_.unit * blocking_.unit;
    const int64_t end = int64_t{first_position} + queries.count + shape_.future;
    return {first,
            RoundUp(static_cast<int>(std::min<int64_t>(end, key_height_)), blocking_.unit) - first};
  }

  void ForEachBlock(FunctionRef<void(const Block&)> work) const {
    const int most_queries = std::min(blocking_.queries, query_height_);
    const int64_t most_keys =
        std::min<int64_t>(int64_t{shape_.past} + most_queries + shape_.future, key_height_);
    const auto at_once = static_cast<int>(
        std::clamp<int64_t>(blocking_.scores / (most_queries * most_keys), 1, NumSlices()));
    for (int slice = 0; slice < NumSlices(); slice += at_once) {
      for (int query = 0; query < query_height_; query += most_queries) {
        const Range queries{query, std::min(most_queries, query_height_ - query)};
        work({{slice, std::min(at_once, NumSlices() - slice)}, queries, KeysSeenBy(queries)});
      }
    }
  }

  static MatrixStack Part(MatrixView stack, int height, Range slices, Range rows) {
    return {stack.Rows(slices.first * height, slices.count * height), height, rows.first,
            rows.count};
  }
  MatrixStack AtQueries(MatrixView stack, const Block& block) const {
    return Part(stack, query_height_, block.slices, block.queries);
  }
  MatrixStack AtKeys(MatrixView stack, const Block& block) const {
    return Part(stack, key_height_, block.slices, block.keys);
  }
  MatrixStack ScoresIn(MatrixBuffer& buffer, const Block& block) const {
    const int queries = block.queries.count;
    return {buffer.Resize(block.slices.count * queries, block.keys.count, memory_.keys_), queries,
            0, queries};
  }

  static MatrixView SliceOf(const MatrixStack& stack, int slice) {
    return stack.blocks.Rows(slice * stack.height + stack.first, stack.rows);
  }

  /// A slice's head of the rows for all the distances from a block's queries to its keys.
  template <typename View>
  View DistancesIn(View distances, const Block& block, int slice) const {
    const int dim = width_ / shape_.heads;
    const int last_query = framing_.origin + block.queries.first + block.queries.count - 1;
    const int first = distances.NumRows() / 2 + block.keys.first - last_query;
    return distances.Rows(first, block.queries.count + block.keys.count - 1)
        .Cols((block.slices.first + slice) % shape_.heads * dim, dim);
  }

  /// Room for each query's scores by distance.
  MatrixView DistanceScores(const Block& block) const {
    return memory_.distance_scores_.Resize(
        block.queries.count, block.queries.count + block.keys.count - 1, memory_.keys_);
  }

  /// The same scores by key: each row starts one column earlier than the row above.
  static MatrixView ByKey(MatrixView by_distance, const Block& block) {
    return {by_distance.Cols(block.queries.count - 1, block.keys.count).Data(),
            block.queries.count,
            block.keys.count,
            std::max<int64_t>(by_distance.Stride() - 1, block.keys.count),
            by_distance.Type(),
            by_distance.GetDevice()};
  }

  void AddDistanceScores(const Block& block, const MatrixStack& scores) const {
    const MatrixView by_distance = DistanceScores(block);
    for (int slice = 0; slice < block.slices.count; ++slice) {
      MatrixProduct(1, SliceOf(AtQueries(memory_.position_queries_, block), slice), Transpose::kNo,
                    DistancesIn(in_.distances, block, slice), Transpose::kYes, 0, by_distance);
      Add(ByKey(by_distance, block), SliceOf(scores, slice));
    }
  }

  /// After BackwardBlock, which leaves the derivative at the scores.
  void BackwardDistances(const Block& block, MatrixView distances_diff) const {
    const MatrixStack scores_diff = ScoresIn(memory_.weights_diff_, block);
    const MatrixView by_distance = DistanceScores(block);
    SetZero(by_distance);
    for (int slice = 0; slice < block.slices.count; ++slice) {
      Copy(SliceOf(scores_diff, slice), ByKey(by_distance, block));
      MatrixProduct(1, by_distance, Transpose::kNo, DistancesIn(in_.distances, block, slice),
                    Transpose::kNo, 0,
                    SliceOf(AtQueries(memory_.position_queries_diff_, block), slice));
      MatrixProduct(1, by_distance, Transpose::kYes,
                    SliceOf(AtQueries(memory_.position_queries_, block), slice), Transpose::kNo, 1,
                    DistancesIn(distances_diff, block, slice));
    }
  }

  /// How much each query takes of each key's value.
  MatrixStack Weights(const Block& block, MatrixBuffer& buffer) {
    const MatrixStack weights = ScoresIn(buffer, block);
    StackedProducts(AtQueries(memory_.queries_, block), Transpose::kNo,
                    AtKeys(memory_.keys_, block), Transpose::kYes, Write::kSet, weights);
    if (HasDistances()) AddDistanceScores(block, weights);
    const auto limit = [&](int frames) {
      return shape_.chunk > 0 ? AttentionShape::kUnlimited : frames;
    };
    const Operation op("MaskedSoftmax", weights.blocks);
    op.Run(kernels::MaskedSoftmax{.scores = op.Out(weights.blocks),
                                  .starts = Starts(op, framing_.in, weights.blocks),
                                  .heads = shape_.heads,
                                  .first_slice = block.slices.first,
                                  .queries = block.queries.count,
                                  .first_query = framing_.origin + block.queries.first,
                                  .first_key = block.keys.first,
                                  .past = limit(shape_.past),
                                  .future = limit(shape_.future)});
    return weights;
  }

  void BackwardBlock(const Block& block, const MatrixStack& weights, Write write_keys) {
    constexpr Transpose kNo = Transpose::kNo;
    constexpr Transpose kYes = Transpose::kYes;
    const MatrixStack out_diff = AtQueries(memory_.outputs_, block);
    StackedProducts(weights, kYes, out_diff, kNo, write_keys, AtKeys(memory_.values_diff_, block));
    const MatrixStack diff = ScoresIn(memory_.weights_diff_, block);
    StackedProducts(out_diff, kNo, AtKeys(memory_.values_, block), kYes, Write::kSet, diff);
    ActivateBackward(BasicActivation::kSoftmax, weights.blocks, diff.blocks, diff.blocks);
    StackedProducts(diff, kNo, AtKeys(memory_.keys_, block), kNo, Write::kSet,
                    AtQueries(memory_.queries_diff_, block));
    StackedProducts(diff, kYes, AtQueries(memory_.queries_, block), kNo, write_keys,
                    AtKeys(memory_.keys_diff_, block));
  }

  Attention& memory_;
  const AttentionShape& shape_;
  const Framing& framing_;
  Range sequences_;
  const Inputs& in_;
  Blocking blocking_;
  int width_;  // Of all heads of a query.
  int query_height_;
  int key_height_;
  ConstMatrixView rotations_;
};

ConstMatrixView Attention::Rotations(const AttentionShape& shape, int positions, int head_dim,
                                     ConstMatrixView like) {
  if (shape.rotary_base == 0) return {};
  if (rotary_base_ == shape.rotary_base && rotations_.NumCols() == head_dim &&
      rotations_.NumRows() >= positions)
    return rotations_;
  // With room to spare, because a stream's history grows by a few frames at a time.
  CuMatrix<double> table(positions + positions / 2, head_dim, Device::Cpu());
  const int pairs = head_dim / 2;
  for (int pair = 0; pair < pairs; ++pair) {
    const double turn_per_frame = std::pow(shape.rotary_base, -static_cast<double>(pair) / pairs);
    for (int position = 0; position < table.NumRows(); ++position) {
      table.HostRow(position)[pair] = std::cos(position * turn_per_frame);
      table.HostRow(position)[pairs + pair] = std::sin(position * turn_per_frame);
    }
  }
  rotary_base_ = shape.rotary_base;
  return rotations_.Assign(table, like.Type(), like.GetDevice());
}

int Attention::GreatestDistance(const SequenceLayout& layout, ConstMatrixView like) {
  const auto count = static_cast<int>(layout.Sequences().size());
  return count > 0 ? RoundUp(Longest(layout, {0, count}), BlockingFor(like).unit) : 0;
}

void Attention::ForEachGroup(const AttentionShape& shape, const Framing& framing, const Inputs& in,
                             FunctionRef<void(Group&)> work) {
  Require(shape.heads > 0 && in.keys.NumCols() % shape.heads == 0,
          "Attention: found keys of {} columns, expected a multiple of the {} heads",
          in.keys.NumCols(), shape.heads);
  Require(framing.in.Sequences().size() == framing.out.Sequences().size(),
          "Attention: found {} sequences of keys, expected one for each of the {} of queries",
          framing.in.Sequences().size(), framing.out.Sequences().size());
  for (int first = 0; first < std::ssize(framing.in.Sequences());) {
    const Range sequences = GroupFrom(first, framing.in, BlockingFor(in.keys));
    first += sequences.count;
    Group group(*this, shape, framing, sequences, in);
    if (group.Empty()) continue;
    group.SplitInput();
    work(group);
  }
}

void Attention::Forward(const AttentionShape& shape, const Framing& framing, const Inputs& in,
                        KeptWeights* kept, MatrixView out) {
  if (kept != nullptr) kept->next = 0;
  if (HasOneSidedSequence(framing)) SetZero(out);
  ForEachGroup(shape, framing, in, [&](Group& group) { group.Forward(kept, out); });
}

void Attention::Backward(const AttentionShape& shape, const Framing& framing, const Inputs& in,
                         KeptWeights& kept, ConstMatrixView out_diff, const Diffs& diffs) {
  kept.next = 0;
  SetZero(diffs.distances);
  if (HasOneSidedSequence(framing)) {
    for (const MatrixView diff : {diffs.queries, diffs.keys, diffs.values}) SetZero(diff);
  }
  ForEachGroup(shape, framing, in, [&](Group& group) { group.Backward(kept, out_diff, diffs); });
}

}  // namespace linnet
