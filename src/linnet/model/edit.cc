#include "linnet/model/edit.h"

#include "linnet/base/text.h"
#include "linnet/io/matrix-io.h"
#include "linnet/nnet/components/rbm.h"
#include "linnet/nnet/contents.h"
#include "linnet/nnet/new-component.h"

namespace linnet {
namespace {

bool IsParallel(const Component& component) {
  return component.GetTraits().branching == Branching::kSideBySide;
}

Component& NumberedComponent(Nnet& nnet, int number) {
  Require(number >= 1 && number <= nnet.NumComponents(), "found component {}, expected 1 to {}",
          number, nnet.NumComponents());
  return nnet.GetComponent(number - 1);
}

}  // namespace

void SetDropoutRate(Nnet& nnet, float rate) {
  nnet.ForEachComponent(
      [rate](Component& component) { component.SetOption("<DropoutRate>", rate); });
}

void SetLearnRateCoefs(Component& component, float weight_coef, float bias_coef) {
  component.SetOption("<LearnRateCoef>", weight_coef);
  component.SetOption("<BiasLearnRateCoef>", bias_coef);
  const Branching branching = component.GetTraits().branching;
  if (branching == Branching::kNone) return;
  const bool has_selector = branching == Branching::kMixed;
  const std::vector<Nnet*> nested = component.NestedNetworks();
  for (Nnet* network : std::span(nested).subspan(has_selector ? 1 : 0)) {
    for (int index = 0; index < network->NumComponents(); ++index)
      SetLearnRateCoefs(network->GetComponent(index), weight_coef, bias_coef);
  }
}

Nnet ParallelBranch(Nnet& nnet, std::string_view which) {
  const std::vector<int> numbers = ParseInts(which, ":");
  if (numbers.empty() || numbers.size() > 2)
    throw Error("{}", Mismatch(which, "BRANCH or COMPONENT:BRANCH"));
  int number = numbers.size() == 2 ? numbers.front() : 1;
  while (numbers.size() == 1 && number < nnet.NumComponents() &&
         !IsParallel(NumberedComponent(nnet, number)))
    ++number;
  Component& component = NumberedComponent(nnet, number);
  Require(IsParallel(component), "found {}, expected a <ParallelComponent>",
          ComponentLabel(number - 1, component.Marker()));
  const std::vector<Nnet*> branches = component.NestedNetworks();
  Require(numbers.back() >= 1 && numbers.back() <= std::ssize(branches),
          "found branch {}, expected 1 to {}", numbers.back(), branches.size());
  return *branches[numbers.back() - 1];
}

void ReplaceOutputLayer(Nnet& nnet, int outputs, uint64_t seed) {
  if (nnet.LastTraits().output == OutputKind::kSeparateProbabilities && nnet.OutputDim() == 1)
    nnet.Remove(nnet.NumComponents() - 1, 1);
  const bool softmax = nnet.EndsInSoftmax();
  const std::string_view ending =
      softmax ? nnet.GetComponent(nnet.NumComponents() - 1).Marker() : "";
  if (softmax) nnet.Remove(nnet.NumComponents() - 1, 1);
  Require(nnet.LastTraits().is_fully_connected,
          "a new output layer replaces a last <AffineTransform>, <LinearTransform> or "
          "<AdditiveMarginSoftmax>");
  const Component& old = nnet.GetComponent(nnet.NumComponents() - 1);
  ComponentSpec layer{"<AffineTransform>", old.InputDim(), outputs, {{"<Xavier>", 1}}, {}, seed};
  // A layer that trains with a margin is drawn as it was, with the same settings.
  const ComponentContents contents(old);
  const float scale = contents.Get<float>("<Scale>");
  if (scale > 0) {
    layer.marker = old.Marker();
    layer.options = {{"<Scale>", scale}, {"<Margin>", contents.Get<float>("<Margin>")}};
  }
  nnet.Remove(nnet.NumComponents() - 1, 1);
  nnet.Append(MakeComponent(layer));
  if (softmax) nnet.Append(MakeComponent({ending, outputs}));
}

Nnet LinearNetwork(ConstMatrixView weights) {
  Nnet nnet;
  nnet.Append(MakeComponent(
      {"<LinearTransform>", weights.NumCols(), weights.NumRows(), {}, {{"linearity", weights}}}));
  return nnet;
}

void WriteRbmAsLayers(const Nnet& rbm, std::string_view wxfilename, bool binary) {
  const auto& machine = components::OnlyRbm(rbm);
  Output output(wxfilename);
  Writer writer(output, binary);
  const auto header = [&](std::string_view marker, int input_dim) {
    writer.WriteToken(marker);
    writer.WriteInt(rbm.OutputDim());
    writer.WriteInt(input_dim);
    writer.WriteText("\n");
  };
  header("<AffineTransform>", rbm.InputDim());
  WriteMatrix(writer, machine.weights.Value());
  WriteVector(writer, machine.hidden_bias.Value());
  if (machine.HiddenIsBinary()) header("<Sigmoid>", rbm.OutputDim());
  writer.WriteText("\n");
  output.CloseDurably();
}

}  // namespace linnet
