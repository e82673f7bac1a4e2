#include "linnet/interop/hub/layer-sum.h"

namespace linnet {

LayerSum::LayerSum(const Tensor& logits) : weights_(logits.Softmax()) {}

void LayerSum::AddTerm(NnetBuilder& builder) {
  const std::string layer = "layer";
  const std::string sum = "sum";
  const int width = builder.Width();
  const int64_t term = terms_++;
  const bool is_last = terms_ == weights_.Size(0);
  if (!is_last) builder.Add("<Keep>", width, {{"<As>", layer}});
  builder.AddScale(weights_.Narrow(0, term, 1).Expand({width}));
  if (term > 0) builder.Add("<Add>", width, {{"<From>", sum}});
  if (is_last) return;
  builder.Add("<Keep>", width, {{"<As>", sum}});
  builder.Add("<Take>", width, {{"<From>", layer}}, {}, width);
}

}  // namespace linnet
