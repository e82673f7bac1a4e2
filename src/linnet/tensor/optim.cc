#include "linnet/tensor/optim.h"

#include <algorithm>
#include <list>

#include "linnet/tensor/tensor-impl.h"
#include "linnet/train/optimizer.h"

namespace linnet::optim {

struct Optimizer::Impl {
  /// Each tensor has an optimiser of its own, so that one without a gradient can sit a step out.
  struct Entry {
    Tensor tensor;
    std::shared_ptr<TensorStorage> storage;
    Parameter own;  // Over the tensor's memory, unless that is a model's parameter.
    Parameter* parameter = &own;
    std::unique_ptr<linnet::Optimizer> rule;
  };

  Impl(const std::vector<NamedTensor>& parameters,
       FunctionRef<std::unique_ptr<linnet::Optimizer>(const ParameterSlot&)> make) {
    Require(std::ranges::any_of(parameters, &Tensor::RequiresGrad, &NamedTensor::tensor),
            "none of the {} parameters requires a gradient", parameters.size());
    for (const NamedTensor& named : parameters) {
      const Tensor& tensor = named.tensor;
      Entry& entry = entries.emplace_back();
      entry.tensor = tensor;
      entry.storage = DenseData(tensor).storage;
      WithContext(named.name, [&] {
        Require(tensor.IsContiguous() && !TensorImpl::Of(tensor).node,
                "expected a contiguous tensor that no recorded operation made");
        entry.own.Reset({entry.storage, RowsOf(tensor, tensor.NumElements())});
      });
      ParameterSlot slot{named.name, &entry.own,
                         tensor.Rank() > 1 ? Shape::Form::kMatrix : Shape::Form::kVectors};
      if (const auto& theirs = entry.storage->slot;
          theirs && theirs->parameter->Value().Size() == tensor.NumElements())
        slot = *theirs;
      entry.parameter = slot.parameter;
      entry.rule = make(slot);
    }
  }

  std::list<Entry> entries;
  double learn_rate = 0;
};

void Optimizer::Step() {
  for (const Impl::Entry& entry : impl_->entries) {
    const Tensor& grad = TensorImpl::Of(entry.tensor).grad;
    const auto gradient = entry.rule->GetGradients().Of(*entry.parameter);
    if (!grad.Defined() || !gradient) continue;
    Require(DenseData(entry.tensor).storage == entry.storage,
            "a tensor's data was replaced after its optimiser was made");
    BeginWrite(entry.tensor);
    Copy(RowsOf(grad.Contiguous(), gradient->NumCols()), *gradient);
    entry.rule->Step({.learn_rate = impl_->learn_rate});
  }
}

void Optimizer::ClearGrads() {
  for (const Impl::Entry& entry : impl_->entries) entry.tensor.ClearGrad();
}

double Optimizer::ClipGradNorm(double limit) {
  Require(limit > 0, "found a limit of {}, expected a positive one", limit);
  std::vector<Tensor> grads;
  double squares = 0;
  for (const Impl::Entry& entry : impl_->entries) {
    const Tensor& grad = TensorImpl::Of(entry.tensor).grad;
    if (grad.Defined()) squares += grads.emplace_back(grad).Pow(2).Sum().As<double>();
  }
  const double norm = std::sqrt(squares);
  if (norm > limit) {
    for (Tensor& grad : grads) grad *= limit / norm;
  }
  return norm;
}

double Optimizer::LearnRate() const { return impl_->learn_rate; }

void Optimizer::SetLearnRate(double rate) {
  Require(rate >= 0, "found a learning rate of {}, expected 0 or more", rate);
  impl_->learn_rate = rate;
}

AdamW::AdamW(const std::vector<NamedTensor>& parameters, double learn_rate, double weight_decay) {
  impl_ = std::make_shared<Impl>(parameters, [&](const ParameterSlot& slot) {
    return std::make_unique<linnet::AdamW>(std::vector{slot}, weight_decay);
  });
  SetLearnRate(learn_rate);
}

Sgd::Sgd(const std::vector<NamedTensor>& parameters, double learn_rate, double momentum,
         double weight_decay) {
  impl_ = std::make_shared<Impl>(parameters, [&](const ParameterSlot& slot) {
    return std::make_unique<linnet::Sgd>(
        std::vector{slot},
        SgdOptions{static_cast<float>(momentum), static_cast<float>(weight_decay)});
  });
  SetLearnRate(learn_rate);
}

}  // namespace linnet::optim
