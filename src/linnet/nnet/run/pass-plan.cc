#include "linnet/nnet/run/pass-plan.h"

#include <algorithm>

namespace linnet {
namespace {

using Step = PassPlan::Step;

/// Whether the component can become the epilogue of the step that comes just before it.
bool TryMerge(const Nnet& nnet, int index, int named, PassPlan::Merging merging, Step& product) {
  if (!nnet.GetComponent(product.component).GetFusion().takes_epilogue ||
      product.residual != PassPlan::kNone)
    return false;
  const Fusion own = nnet.GetComponent(index).GetFusion();
  if (own.activation && !product.activation) {
    product.activation = own.activation;
    return true;
  }
  const Links& links = nnet.GetLinks();
  if (!own.sum || merging != PassPlan::Merging::kActivationsAndSums ||
      links.MapBefore(index) != links.MapBefore(links.KeeperFor(index)))
    return false;
  product.residual = named;
  product.scale = *own.sum;
  return true;
}

}  // namespace

PassPlan::PassPlan(const Nnet& nnet, int first, int end, Merging merging) {
  std::vector<int> value_after(end, kNone);
  bool may_merge = false;  // Whether the last step's value is the current one, and has no name.
  for (int index = first; index < end; value_after[index++] = result) {
    const Component& component = nnet.GetComponent(index);
    const Wiring::Kind kind = component.GetWiring().kind;
    const int keeper = nnet.GetLinks().KeeperFor(index);
    Require(keeper == Links::kNone || keeper >= first,
            "a pass cannot start between {} and its name",
            ComponentLabel(index, component.Marker()));
    const int named = keeper == Links::kNone ? kNone : value_after[keeper];
    if (kind == Wiring::Kind::kKeep || kind == Wiring::Kind::kTake) {
      if (kind == Wiring::Kind::kTake) result = named;
      may_merge = false;
      continue;
    }
    if (merging != Merging::kNothing) {
      if (component.GetFusion().passes_through) continue;
      if (may_merge && TryMerge(nnet, index, named, merging, steps.back())) continue;
    }
    steps.push_back({index, result, named});
    result = static_cast<int>(steps.size());
    may_merge = true;
  }
  for (Step& step : steps) {
    if (nnet.GetComponent(step.component).GetWiring().kind == Wiring::Kind::kAttendToEncoder)
      step.named = EncoderValue();
  }
}

std::vector<int> PassPlan::AssignBuffers() const {
  const auto count = static_cast<int>(steps.size());
  std::vector<int> last_reader(NumValues(), kNone);
  for (int index = 0; index < count; ++index) {
    for (const int value : steps[index].Inputs()) {
      if (value != kNone) last_reader[value] = index;
    }
  }
  last_reader[result] = count;

  std::vector<int> buffers;
  std::vector<int> value_in_buffer;
  for (int index = 0; index < count; ++index) {
    const auto is_dead = [&](int value) { return last_reader[value] < index; };
    const auto free = std::ranges::find_if(value_in_buffer, is_dead);
    buffers.push_back(static_cast<int>(free - value_in_buffer.begin()));
    if (free != value_in_buffer.end()) {
      *free = index + 1;
    } else {
      value_in_buffer.push_back(index + 1);
    }
  }
  return buffers;
}

}  // namespace linnet
