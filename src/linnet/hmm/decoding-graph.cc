#include "linnet/hmm/decoding-graph.h"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "linnet/base/text.h"
#include "linnet/hmm/fst-header.h"

namespace linnet {
namespace {

constexpr int64_t kMostStatesOrArcs = std::numeric_limits<int32_t>::max() - 1;

/// Page faults would take most of the time of loading a large graph.
template <typename T>
void ReserveInHugePages(int64_t count, std::vector<T>& values) {
  constexpr size_t kHugePage = 2 << 20;
  values.reserve(count);
  char* const bytes = reinterpret_cast<char*>(values.data());
  const size_t size = values.capacity() * sizeof(T);
  const size_t unaligned = -reinterpret_cast<uintptr_t>(bytes) % kHugePage;
  if (size >= unaligned + kHugePage)
    madvise(bytes + unaligned, (size - unaligned) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

/// Infinity is OpenFst's cost for what cannot happen. The bound keeps the search's sums finite.
bool IsCost(float cost) { return cost >= -1e10F; }

}  // namespace

/// Fills a graph in one pass over its file, and checks each value on the way.
class GraphReader {
 public:
  GraphReader(Reader& reader, DecodingGraph& graph)
      : input_(reader.Source()), header_(ReadHeader(reader)), graph_(graph) {}

  void Read() {
    graph_.start_ = static_cast<int>(header_.start);
    header_.container == "const" ? ReadConst() : ReadVector();
    graph_.states_.push_back({static_cast<uint32_t>(graph_.arcs_.size()), 0, HUGE_VALF});
    Require(input_.Peek() == Input::kEnd,
            "found more data after the graph's {} states and {} arcs, expected the end",
            header_.states, graph_.arcs_.size());
    Require(has_final_state_, "found no final state, expected one at least");
  }

 private:
  using Arc = DecodingGraph::Arc;

  struct ConstState {
    float final_cost;
    uint32_t first_arc;
    uint32_t arcs;
    uint32_t input_epsilons;
    uint32_t output_epsilons;
  };

  static FstHeader ReadHeader(Reader& reader) {
    if (!reader.Source().TrySkip(FstHeader::kMagic))
      reader.Unexpected("a graph in OpenFst's binary form, such as HCLG.fst");
    FstHeader header = FstHeader::Read(reader);
    Require((header.container == "const" || header.container == "vector") &&
                header.arc_type == "standard",
            "found an FST of type {} with {} arcs, expected const or vector with standard arcs",
            Quoted(header.container), Quoted(header.arc_type));
    const bool is_aligned_const = header.container == "const" && header.version == 1;
    Require(header.version == 2 || is_aligned_const, "found version {} of the {} FST, expected 2",
            header.version, header.container);
    header.is_aligned = header.is_aligned || is_aligned_const;
    Require(header.states >= 1 && header.states <= kMostStatesOrArcs,
            "found {} states, expected 1 to {}", header.states, kMostStatesOrArcs);
    Require(header.start >= 0 && header.start < header.states,
            "found the start state {}, expected 0 to {}", header.start, header.states - 1);
    return header;
  }

  /// The next bytes, which last until the next call.
  const char* TakeBytes(size_t count) {
    if (input_.Peek(count - 1) == Input::kEnd) [[unlikely]]
      throw Error("the graph ends early: it is cut short or damaged");
    const char* bytes = input_.Peeked(count).data();
    input_.Skip(count);
    return bytes;
  }

  template <typename T>
  T Take() {
    T value;
    std::memcpy(&value, TakeBytes(sizeof(T)), sizeof(T));
    return value;
  }

  void SkipPadding(int64_t bytes_so_far) {
    constexpr int kAlignment = 16;
    if (header_.is_aligned && bytes_so_far % kAlignment != 0)
      TakeBytes(kAlignment - bytes_so_far % kAlignment);
  }

  /// Memory follows the size of the file, whatever its header claims.
  void Reserve(int64_t bytes_per_state) {
    const int64_t states = std::min(header_.states, input_.KnownSize() / bytes_per_state);
    const int64_t arc_bytes = input_.KnownSize() - states * bytes_per_state;
    ReserveInHugePages(states + 1, graph_.states_);
    ReserveInHugePages(arc_bytes / static_cast<int64_t>(sizeof(Arc)), graph_.arcs_);
  }

  /// All the states, and then all the arcs.
  void ReadConst() {
    SkipPadding(header_.bytes);
    Reserve(sizeof(ConstState));
    int64_t arcs = 0;
    int64_t epsilons = 0;
    for (int64_t index = 0; index < header_.states; ++index) {
      const auto state = Take<ConstState>();
      if (state.first_arc != arcs) [[unlikely]]
        throw Error("state {} starts at arc {}, expected {}", index, state.first_arc, arcs);
      AddState({state.first_arc, state.input_epsilons, state.final_cost});
      arcs += state.arcs;
      epsilons += state.input_epsilons;
    }
    Require(arcs == header_.arcs, "the states have {} arcs, but the header says {}", arcs,
            header_.arcs);
    SkipPadding(header_.states * static_cast<int64_t>(sizeof(ConstState)));
    const uint32_t found = ReadArcs(arcs);
    Require(found == epsilons, "found {} arcs with no input, but the states say {}", found,
            epsilons);
  }

  /// Each state is followed by its arcs.
  void ReadVector() {
    Reserve(sizeof(float) + sizeof(int64_t));
    for (int64_t index = 0; index < header_.states; ++index) {
      const auto first_arc = static_cast<uint32_t>(graph_.arcs_.size());
      const auto final_cost = Take<float>();
      const uint32_t epsilons = ReadArcs(Take<int64_t>());
      AddState({first_arc, epsilons, final_cost});
    }
  }

  void AddState(const DecodingGraph::State& state) {
    if (!IsCost(state.final_cost)) [[unlikely]] {
      throw Error("state {} has the final cost {}, expected a negated log-probability",
                  graph_.states_.size(), state.final_cost);
    }
    if (std::isfinite(state.final_cost)) has_final_state_ = true;
    graph_.states_.push_back(state);
  }

  /// Returns how many of them are epsilons.
  uint32_t ReadArcs(int64_t count) {
    if (count < 0 || count > kMostStatesOrArcs - std::ssize(graph_.arcs_)) [[unlikely]]
      throw Error("found a count of {} arcs, expected 0 to {} in all", count, kMostStatesOrArcs);
    uint32_t epsilons = 0;
    for (; count > 0; --count) {
      const auto arc = Take<Arc>();
      if (arc.transition < 0 || arc.word < 0 || arc.next < 0 || arc.next >= header_.states ||
          !IsCost(arc.cost)) [[unlikely]]
        RefuseArc(arc);
      epsilons += arc.transition == 0 ? 1 : 0;
      graph_.greatest_transition_ = std::max(graph_.greatest_transition_, arc.transition);
      graph_.greatest_word_ = std::max(graph_.greatest_word_, arc.word);
      graph_.arcs_.push_back(arc);
    }
    return epsilons;
  }

  [[noreturn]] void RefuseArc(Arc arc) const {
    throw Error(
        "arc {} has the labels {} and {}, the cost {} and the next state {}; expected labels of 0 "
        "or more, a negated log-probability and a state below {}",
        graph_.arcs_.size(), arc.transition, arc.word, arc.cost, arc.next, header_.states);
  }

  Input& input_;
  FstHeader header_;
  DecodingGraph& graph_;
  bool has_final_state_ = false;
};

DecodingGraph::DecodingGraph(Input& input) {
  Reader reader(input);
  try {
    GraphReader(reader, *this).Read();
  } catch (Error& error) {
    error.Locate(input.Position(/*binary=*/true));
    throw;
  }
}

}  // namespace linnet
