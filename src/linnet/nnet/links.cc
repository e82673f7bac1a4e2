#include "linnet/nnet/links.h"

#include "linnet/base/text.h"

namespace linnet {
namespace {

FrameMap Joined(const FrameMap& in, const FrameMap& named, const Wiring& wiring) {
  if (in.pooled != named.pooled) {
    Require(wiring.broadcasts, "found one row for each sequence in {}, expected one for each frame",
            in.pooled ? "the input" : Quoted(wiring.name));
    return in.pooled ? named : in;
  }
  Require(in.stride == named.stride,
          "the input has a row for every {} frames and {} for every {}, expected the same rate",
          in.stride, Quoted(wiring.name), named.stride);
  // A length at which they differ.
  const FrameMap& longer = in.offset > named.offset ? in : named;
  const int64_t frames = longer.FramesFor(100 + std::max(in.shortest, named.shortest));
  Require(in.offset == named.offset,
          "of {} frames, the input has {} rows and {} has {}, expected as many; check the padding",
          frames, in.Rows(frames), Quoted(wiring.name), named.Rows(frames));
  return in.shortest > named.shortest ? in : named;
}

FrameMap Followed(const FrameMap& before, const FrameMap& own) {
  Require(!before.pooled || own.Rows(1) == 1,
          "it would make {} rows of a pooled sequence's one, expected one", own.Rows(1));
  const FrameMap both = before.Then(own);
  RequireDim("the product of the strides", both.stride);
  RequireDim("the frames that windows and padding add or lose", std::abs(both.offset) + 1);
  RequireDim("the frames that the first output needs", both.shortest);
  return both;
}

}  // namespace

void Links::Add(const Component& component) {
  const auto index = static_cast<int>(links_.size());
  if (index > 0) {
    Require(component.InputDim() == links_.back().dim,
            "found {} inputs, expected the {} outputs of the component before",
            component.InputDim(), links_.back().dim);
  }
  const Wiring wiring = component.GetWiring();
  Link link{kNone, component.OutputDim(), MapBefore(index)};
  using enum Wiring::Kind;
  if (wiring.kind == kTake || wiring.kind == kJoin || wiring.kind == kAttend) {
    link.keeper = KeeperOf(wiring.name);
    const Link& named = links_[link.keeper];
    Require(named.dim == wiring.named_dim, "found {} columns in {}, expected {}", named.dim,
            Quoted(wiring.name), wiring.named_dim);
    if (wiring.kind == kTake) link.map = named.map;
    if (wiring.kind == kJoin) link.map = Joined(link.map, named.map, wiring);
  }
  link.map = Followed(link.map, component.GetFrameMap());
  links_.push_back(link);
  if (wiring.kind == kKeep) keepers_[std::string(wiring.name)] = index;
}

int Links::KeeperOf(std::string_view name) const {
  if (const auto keeper = keepers_.find(name); keeper != keepers_.end()) return keeper->second;
  std::vector<std::string> names;
  for (const auto& [known, index] : keepers_) names.push_back(known);
  throw Error("found the name {}, expected one that an earlier <Keep> gave{}{}", Quoted(name),
              names.empty() ? "" : ": ", Join(names, " "));
}

}  // namespace linnet
