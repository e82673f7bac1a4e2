#include "linnet/model/look-ahead.h"

#include <cmath>

#include "linnet/base/text.h"

namespace linnet {

void SetLookAhead(Model& model, float seconds) {
  constexpr double kTolerance = 0.001;
  if (seconds == kOwnLookAhead) return;
  if (!model.transducer || model.transducer->chunk_sizes.empty())
    throw Error(
        "found --look-ahead, which is for a transducer that streams in chunks, such as Nemotron");
  std::vector<std::string> choices;
  for (const int size : model.transducer->chunk_sizes) {
    const double choice = (size - 1) * model.OutputRowSeconds();
    if (std::abs(choice - seconds) < kTolerance) {
      model.nnet.ForEachComponent([&](Component& component) { component.SetChunkSize(size); });
      return;
    }
    choices.push_back(fmt::format("{:g}", choice));
  }
  throw Error("found --look-ahead={}, expected seconds that the model was trained with: {}",
              seconds, Join(choices, ", "));
}

}  // namespace linnet
