#include "linnet/hmm/graph-check.h"

#include <algorithm>

#include "linnet/base/text.h"
#include "linnet/hmm/name-table.h"

namespace linnet {
namespace {

constexpr std::string_view kOtherModel = "the graph was made for another model";

/// In Kaldi's graphs, the self-loops of an HMM's state come after the arc that leaves it.
bool MayFollow(const Hybrid::Transition& first, const Hybrid::Transition& second) {
  if (second.IsSelfLoop()) return second.phone == first.phone && second.state == first.state;
  if (first.next_state == Hybrid::kExit) return second.state == 0;
  return second.phone == first.phone && second.state == first.next_state;
}

void CheckArcsAfter(const DecodingGraph::Arc& arc, const DecodingGraph& graph,
                    const Hybrid& hybrid) {
  constexpr size_t kMostFollowers = 16;
  if (arc.transition == 0) return;
  const Hybrid::Transition& first = hybrid.Of(arc.transition);
  const std::span<const DecodingGraph::Arc> followers = graph.ArcsOf(arc.next);
  for (const auto& follower : followers.first(std::min(kMostFollowers, followers.size()))) {
    if (follower.transition == 0 || first.IsSelfLoop()) continue;
    const Hybrid::Transition& second = hybrid.Of(follower.transition);
    Require(MayFollow(first, second),
            "at state {}, the transition-id {} follows {}, but in the model they are state {} of "
            "phone {} and state {} of phone {}: {}, or not as utils/mkgraph.sh makes it",
            arc.next, follower.transition, arc.transition, second.state, second.phone, first.state,
            first.phone, kOtherModel);
  }
}

}  // namespace

void CheckGraphFollowsHmms(const DecodingGraph& graph, const Hybrid& hybrid) {
  // Another model's ids are wrong almost everywhere, so a sample is as good as all of a large
  // graph.
  constexpr size_t kArcsInSample = 20'000;
  Require(graph.GreatestTransition() >= 1, "found no transition-ids, expected Kaldi's HCLG");
  Require(graph.GreatestTransition() <= hybrid.NumIds(),
          "found the transition-id {}, but the model has 1 to {}: {}", graph.GreatestTransition(),
          hybrid.NumIds(), kOtherModel);
  const std::span<const DecodingGraph::Arc> arcs = graph.Arcs();
  const size_t step = (arcs.size() / kArcsInSample) | 1;
  for (size_t index = 0; index < arcs.size(); index += step)
    CheckArcsAfter(arcs[index], graph, hybrid);
}

void CheckNumPdfsFile(Input& num_pdfs, const Hybrid& hybrid) {
  Reader reader(num_pdfs);
  reader.Located([&] {
    // The script leaves it empty where am-info cannot read the model.
    if (reader.AtEnd()) return;
    const int found = reader.ReadInt();
    Require(found == hybrid.NumPdfs(), "found {} pdfs, but the model has {}: {}", found,
            hybrid.NumPdfs(), kOtherModel);
  });
}

void CheckPhonesFile(Input& phones, const Hybrid& hybrid) {
  const NameTable names(phones);
  for (int phone = 1; const std::string& expected : hybrid.phones) {
    const std::string* found = names.Find(phone);
    Require(found != nullptr && *found == expected,
            "{}: phone {} is {}, but in the model it is {}: {}", phones.Name(), phone,
            found != nullptr ? Quoted(*found) : "missing", Quoted(expected), kOtherModel);
    ++phone;
  }
}

}  // namespace linnet
