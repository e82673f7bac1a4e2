#include "linnet/report/outline.h"

#include <algorithm>
#include <array>

#include "linnet/base/text.h"
#include "linnet/model/info.h"
#include "linnet/model/task.h"
#include "linnet/nnet/registry.h"

namespace linnet {
namespace {

NetworkOutline OutlineNetwork(const Nnet& nnet, std::string title, int first_number);

std::string OptionText(Fields::Target target) {
  Output output;
  Writer writer(output, /*binary=*/false);
  TaggedValues::WriteValue(writer, target);
  return std::string(Trim(output.Text()));
}

bool IsStored(const Fields::Setting& option) {
  return option.IsWritten() || option.use == Fields::Use::kAtDefault;
}

/// The values that a kind of component starts with.
class UsualOptions final : Fields {
 public:
  explicit UsualOptions(const ComponentKind& kind) {
    try {
      kind.make()->Describe(*this);
    } catch (const Listed&) {
      return;
    }
  }

  bool Has(std::string_view name, const std::string& value) const {
    const auto found = values_.find(name);
    return found != values_.end() && found->second == value;
  }

 private:
  /// What follows the options needs the sizes, which a new component lacks.
  struct Listed {};
  void EndOptions() override { throw Listed(); }

  void Visit(const Setting& option) override {
    if (IsStored(option) && !option.IsRequired())
      values_.emplace(option.name, OptionText(option.target));
  }

  std::map<std::string, std::string, std::less<>> values_;
};

class LayerLister final : public Fields {
 public:
  explicit LayerLister(LayerOutline& layer) : layer_(layer), usual_(layer.component->GetKind()) {}

 private:
  void Visit(const Setting& option) override {
    const bool names_a_value = option.name == "<As>" || option.name == "<From>";
    if (IsStored(option) && !names_a_value) Value(option.name, option.target);
  }

  void Value(std::string_view name, Target target) override {
    const std::string value = OptionText(target);
    const std::string_view bare = name.starts_with('<') ? name.substr(1, name.size() - 2) : name;
    layer_.options.push_back({std::string(bare), value, usual_.Has(name, value)});
  }

  void Param(std::string_view name, Parameter& parameter, Shape /*shape*/,
             Initializer /*initializer*/, const UpdateRule& rule) override {
    if (parameter.Empty()) return;
    const ConstMatrixView values = parameter.Value();
    layer_.weights.push_back(
        {std::string(name), values, NameOf(parameter.file_precision), rule.learned});
    if (rule.learned) layer_.parameters += values.Size();
  }

  void Counts(std::string_view name, CuMatrix<double>& counts, Shape /*shape*/) override {
    if (counts.View().Empty()) return;
    layer_.weights.push_back({std::string(name), counts.View(), "double", /*learned=*/false});
  }

  void Network(std::string_view name, Nnet& nnet) override {
    layer_.nested.push_back(OutlineNetwork(nnet, std::string(name), /*first_number=*/0));
    layer_.parameters += layer_.nested.back().parameters;
  }

  bool Stores() const override { return false; }

  LayerOutline& layer_;
  UsualOptions usual_;
};

/// With a `first_number` of 0, the components have none.
NetworkOutline OutlineNetwork(const Nnet& nnet, std::string title, int first_number) {
  NetworkOutline network{std::move(title), &nnet};
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const Component& component = nnet.GetComponent(index);
    const bool reads_encoder = component.GetWiring().kind == Wiring::Kind::kAttendToEncoder;
    LayerOutline layer{
        .component = &component,
        .number = first_number > 0 ? first_number + index : 0,
        .source = reads_encoder ? LayerOutline::kEncoder : nnet.GetLinks().KeeperFor(index)};
    LayerLister lister(layer);
    component.Inspect(lister);
    network.parameters += layer.parameters;
    network.layers.push_back(std::move(layer));
  }
  return network;
}

struct TitledNetwork {
  const Nnet* nnet;
  std::string title;
};

/// In the order of their components' numbers.
std::vector<TitledNetwork> NumberedNetworks(const Model& model) {
  if (model.decoder) return {{&model.nnet, "encoder"}, {&model.decoder->nnet, "decoder"}};
  if (model.transducer) {
    return {{&model.nnet, "encoder"},
            {&model.transducer->predictor, "predictor"},
            {&model.transducer->joiner, "joiner"}};
  }
  return {{&model.nnet, "network"}};
}

std::string InputFact(const Model& model) {
  if (!model.frontend) return "features, " + Counted(model.nnet.InputDim(), "value") + " a frame";
  const FrontendOptions& frontend = *model.frontend;
  return fmt::format("audio at {:g} Hz, as {}: {} every {:g} ms", frontend.sample_frequency,
                     frontend.type, Counted(frontend.Dim(), "value"), 1000 * frontend.RowSeconds());
}

std::string MeaningOfOutputs(const Model& model) {
  const int symbols = model.symbols.Size();
  if (model.decoder)
    return "an attention decoder of " + Counted(model.decoder->tokens.Size(), "token");
  if (model.transducer) return "a transducer of " + Counted(symbols, "symbol");
  if (model.hybrid) return "a hybrid system of " + Counted(model.hybrid->NumPdfs(), "pdf");
  if (Task::Of(model).IsCtc()) return "CTC over " + Counted(symbols, "symbol");
  if (symbols == 0) return "";
  return fmt::format("{} named class{}", symbols, symbols == 1 ? "" : "es");
}

std::string OutputFact(const Model& model) {
  const FrameMap map = model.nnet.GetFrameMap();
  std::string fact = Counted(model.nnet.OutputDim(), "value");
  if (map.pooled) {
    fact += " an utterance";
  } else if (model.frontend) {
    fact += fmt::format(" every {:g} ms", 1000 * model.OutputRowSeconds());
  } else {
    fact += map.stride == 1 ? " a frame" : fmt::format(" every {} frames", map.stride);
  }
  const std::string meaning = MeaningOfOutputs(model);
  return meaning.empty() ? fact : fact + ", for " + meaning;
}

}  // namespace

std::string NetworkOutline::Heading() const {
  return fmt::format("{}: {}, {} parameters", title, Counted(std::ssize(layers), "component"),
                     ShortCount(parameters));
}

std::vector<NetworkOutline> OutlineNetworks(const Model& model) {
  std::vector<NetworkOutline> networks;
  int next_number = 1;
  for (const auto& [nnet, title] : NumberedNetworks(model)) {
    networks.push_back(OutlineNetwork(*nnet, title, next_number));
    next_number += nnet->NumComponents();
  }
  if (model.detector)
    networks.push_back(OutlineNetwork(model.detector->nnet, "detector", /*first_number=*/0));
  return networks;
}

std::vector<std::string> ModelFacts(const Model& model) {
  int components = 0;
  int64_t parameters = 0;
  for (const TitledNetwork& network : NumberedNetworks(model)) {
    components += network.nnet->NumComponents();
    parameters += CountParameters(*network.nnet);
  }
  const std::string size =
      fmt::format("model: {}, {} parameters{}", Counted(components, "component"),
                  ShortCount(parameters), model.detector ? ", and a voice detector" : "");
  if (model.nnet.Empty()) return {size};
  return {size, "input: " + InputFact(model), "output: " + OutputFact(model)};
}

std::string ShortCount(int64_t count) {
  constexpr std::array kPrefixes = {"", " k", " M", " G"};
  // From here on, three digits would round to 1000.
  constexpr double kNextPrefix = 999.5;
  auto value = static_cast<double>(count);
  size_t prefix = 0;
  for (; value >= kNextPrefix && prefix + 1 < kPrefixes.size(); ++prefix) value /= 1000;
  return fmt::format("{:.3g}{}", value, kPrefixes[prefix]);
}

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace linnet
