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
        ConstMatrixView in)
      : memory_(memory),
        shape_(shape),
        framing_(framing),
        sequences_(sequences),
        blocking_(BlockingFor(in)),
        width_(in.NumCols() / 3),
        query_height_(RoundUp(Longest(framing.out, sequences), blocking_.unit)),
        key_height_(RoundUp(Longest(framing.in, sequences), blocking_.unit)),
        rotations_(memory.Rotations(shape, key_height_, width_ / shape.heads, in)) {}

  bool Empty() const { return query_height_ == 0; }

  void SplitInput(ConstMatrixView in) {
    const ConstMatrixView queried = in.Rows(framing_.origin, framing_.out.NumRows());
    Split(kQuery, Third(queried, kQuery), memory_.queries_);
    Split(kKey, Third(in, kKey), memory_.keys_);
    Split(kValue, Third(in, kValue), memory_.values_);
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

  void Backward(KeptWeights& kept, ConstMatrixView out_diff, MatrixView in_diff) {
    Split(kOutput, out_diff, memory_.outputs_);
    Size(kQuery, memory_.queries_diff_, in_diff);
    // Several blocks of queries may see a key.
    const Write write = query_height_ <= blocking_.queries ? Write::kSet : Write::kAdd;
    for (MatrixBuffer* diff : {&memory_.keys_diff_, &memory_.values_diff_}) {
      Size(kKey, *diff, in_diff);
      if (write == Write::kAdd) SetZero(*diff);
    }
    ForEachBlock([&](const Block& block) {
      const MatrixStack weights =
          IsKept(block) ? ScoresIn(Next(kept), block) : Weights(block, memory_.weights_);
      BackwardBlock(block, weights, write);
    });
    Move(kQuery, memory_.queries_diff_, Third(in_diff, kQuery), /*to_stack=*/false);
    Move(kKey, memory_.keys_diff_, Third(in_diff, kKey), /*to_stack=*/false);
    Move(kValue, memory_.values_diff_, Third(in_diff, kValue), /*to_stack=*/false);
  }

 private:
  template <typename View>
  View Third(View rows, Role role) const {
    return rows.Cols(role * width_, width_);
  }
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

  /// How much each query takes of each key's value.
  MatrixStack Weights(const Block& block, MatrixBuffer& buffer) {
    const MatrixStack weights = ScoresIn(buffer, block);
    StackedProducts(AtQueries(memory_.queries_, block), Transpose::kNo,
                    AtKeys(memory_.keys_, block), Transpose::kYes, Write::kSet, weights);
    const Operation op("MaskedSoftmax", weights.blocks);
    op.Run(kernels::MaskedSoftmax{.scores = op.Out(weights.blocks),
                                  .starts = Starts(op, framing_.in, weights.blocks),
                                  .heads = shape_.heads,
                                  .first_slice = block.slices.first,
                                  .queries = block.queries.count,
                                  .first_query = framing_.origin + block.queries.first,
                                  .first_key = block.keys.first,
                                  .past = shape_.past,
                                  .future = shape_.future});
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
  const Blocking& blocking_;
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

void Attention::ForEachGroup(const AttentionShape& shape, const Framing& framing,
                             ConstMatrixView in, FunctionRef<void(Group&)> work) {
  Require(shape.heads > 0 && in.NumCols() % (3 * shape.heads) == 0,
          "Attention: found {} columns, expected three times a multiple of the {} heads",
          in.NumCols(), shape.heads);
  for (int first = 0; first < std::ssize(framing.in.Sequences());) {
    const Range sequences = GroupFrom(first, framing.in, BlockingFor(in));
    first += sequences.count;
    Group group(*this, shape, framing, sequences, in);
    if (group.Empty()) continue;
    group.SplitInput(in);
    work(group);
  }
}

void Attention::Forward(const AttentionShape& shape, const Framing& framing, ConstMatrixView in,
                        KeptWeights* kept, MatrixView out) {
  if (kept != nullptr) kept->next = 0;
  ForEachGroup(shape, framing, in, [&](Group& group) { group.Forward(kept, out); });
}

void Attention::Backward(const AttentionShape& shape, const SequenceLayout& layout,
                         ConstMatrixView in, KeptWeights& kept, ConstMatrixView out_diff,
                         MatrixView in_diff) {
  kept.next = 0;
  ForEachGroup(shape, {layout, layout}, in,
               [&](Group& group) { group.Backward(kept, out_diff, in_diff); });
}

}  // namespace linnet
