#include "linnet/report/model-summary.h"

#include <algorithm>
#include <set>

#include "linnet/base/text.h"
#include "linnet/report/repeats.h"

namespace linnet {
namespace {

/// One layer of a block, each time that the block comes.
using Copies = std::vector<const LayerOutline*>;

/// A list such as a <Splice>'s offsets keeps only its ends.
std::string ShortValue(const std::string& value) {
  constexpr size_t kMostWords = 7;  // With the brackets.
  const std::vector<std::string> words = Split(value);
  if (words.size() <= kMostWords) return value;
  return fmt::format("[ {} ... {} ]", words[1], words[words.size() - 2]);
}

/// Its value if all the copies agree, and otherwise each one's, if there is room.
std::string ValueAmong(const Copies& copies, size_t option) {
  constexpr size_t kLongestList = 20;
  std::vector<std::string> values;
  for (const LayerOutline* layer : copies) values.push_back(layer->options[option].value);
  if (std::ranges::count(values, values[0]) == std::ssize(values)) return ShortValue(values[0]);
  const std::string list = Join(values, "/");
  return list.size() <= kLongestList ? list : "varies";
}

/// What the table says of a layer, such as "<Add> x Scale=0.5": the marker, any named value, and
/// the options that are unusual. One with weights also gets the last part of its name.
std::string LayerText(const Copies& copies) {
  const LayerOutline& layer = *copies[0];
  std::vector<std::string> words = {std::string(layer.component->Marker())};
  if (const Wiring wiring = layer.component->GetWiring(); wiring.kind != Wiring::Kind::kNone)
    words.emplace_back(wiring.name);
  if (const std::string& name = layer.component->Name(); !name.empty() && !layer.weights.empty())
    words.push_back(fmt::format("({})", name.substr(name.rfind('.') + 1)));
  for (size_t option = 0; option < layer.options.size(); ++option) {
    const auto is_usual = [&](const LayerOutline* copy) { return copy->options[option].is_usual; };
    if (!std::ranges::all_of(copies, is_usual))
      words.push_back(layer.options[option].name + "=" + ValueAmong(copies, option));
  }
  return Join(words, " ");
}

/// A layer that only names a value or takes one up, and so belongs with what follows it.
bool OnlyRewires(const LayerOutline& layer) {
  const Wiring::Kind kind = layer.component->GetWiring().kind;
  return kind == Wiring::Kind::kKeep || kind == Wiring::Kind::kTake;
}

/// A layer such as an activation or a sum, which belongs with what comes before it.
bool IsMinor(const LayerOutline& layer) {
  const Component& component = *layer.component;
  return layer.weights.empty() && layer.nested.empty() && !OnlyRewires(layer) &&
         component.InputDim() == component.OutputDim() && component.GetFrameMap().KeepsFrames();
}

/// How many of these layers share the first line: one, and the slight ones around it.
size_t CountOnLine(std::span<const LayerOutline> layers) {
  constexpr size_t kMost = 4;
  layers = layers.first(std::min(layers.size(), kMost));
  size_t count = 1;
  while (count < layers.size() && OnlyRewires(layers[count - 1])) ++count;
  // Its nested networks have the next lines.
  if (!layers[count - 1].nested.empty()) return count;
  while (count < layers.size() && IsMinor(layers[count])) ++count;
  return count;
}

/// That of the largest weights, since biases and the like always stay floats.
void AddPrecision(const LayerOutline& layer, std::set<std::string>& precisions) {
  const auto size_of = [](const WeightsOutline& weights) { return weights.values.Size(); };
  if (!layer.weights.empty())
    precisions.emplace(std::ranges::max_element(layer.weights, {}, size_of)->precision);
}

class SummaryTable {
 public:
  void AddNetwork(const NetworkOutline& network, const std::string& indent = "") {
    for (const LayerBlock& block : FindRepeats(network)) {
      if (block.times > 1) AddRepeatHeading(network, block, indent);
      const std::string inner = block.times > 1 ? indent + "| " : indent;
      const auto layers = std::span(network.layers).subspan(block.first, block.size);
      for (int place = 0; place < block.size;) {
        const auto count = static_cast<int>(CountOnLine(layers.subspan(place)));
        AddLayers(network, block, place, count, inner);
        place += count;
      }
    }
  }

  void AddLine(const std::string& line) { text_ += line + "\n"; }

  void AddHeader() { AddRow({"number", "in", "out", "parameters", "precision"}, "components"); }

  const std::string& Text() const { return text_; }

 private:
  struct Columns {
    std::string numbers;
    std::string in;
    std::string out;
    std::string parameters;
    std::string precision;
  };

  /// With the numbers and sizes of these layers, both included.
  static Columns ColumnsOf(const LayerOutline& first, const LayerOutline& last,
                           int64_t parameters) {
    Columns columns{.in = std::to_string(first.component->InputDim()),
                    .out = std::to_string(last.component->OutputDim()),
                    .parameters = parameters > 0 ? ShortCount(parameters) : ""};
    if (first.number > 0) columns.numbers = std::to_string(first.number);
    if (last.number > first.number) columns.numbers += fmt::format("-{}", last.number);
    return columns;
  }

  void AddRepeatHeading(const NetworkOutline& network, const LayerBlock& block,
                        const std::string& indent) {
    const auto all = std::span(network.layers).subspan(block.first, block.size * block.times);
    int64_t parameters = 0;
    for (const LayerOutline& layer : all) parameters += layer.parameters;
    AddRow(ColumnsOf(all.front(), all.back(), parameters),
           fmt::format("{} blocks of {}, each like the first:", block.times,
                       Counted(block.size, "component")),
           indent);
  }

  /// One row for `count` layers of the block, from this place in it on.
  void AddLayers(const NetworkOutline& network, const LayerBlock& block, int first_place, int count,
                 const std::string& indent) {
    std::vector<std::string> texts;
    std::set<std::string> precisions;
    int64_t parameters = 0;
    for (int place = first_place; place < first_place + count; ++place) {
      Copies copies;
      for (int time = 0; time < block.times; ++time)
        copies.push_back(&network.layers[block.At(time, place)]);
      for (const LayerOutline* copy : copies) AddPrecision(*copy, precisions);
      parameters += copies[0]->parameters;
      texts.push_back(LayerText(copies));
    }
    const LayerOutline& first = network.layers[block.At(0, first_place)];
    const LayerOutline& last = network.layers[block.At(0, first_place + count - 1)];
    Columns columns = ColumnsOf(first, last, parameters);
    columns.precision = Join({precisions.begin(), precisions.end()}, "/");
    AddRow(columns, Join(texts, " "), indent);
    for (const NetworkOutline& nested : last.nested) {
      AddRow({}, nested.title + ":", indent + "  ");
      AddNetwork(nested, indent + "    ");
    }
  }

  /// Words that would make the line too long go on the next, under the first.
  void AddRow(const Columns& columns, const std::string& text, const std::string& indent = "") {
    constexpr size_t kLongestLine = 100;
    std::string line =
        fmt::format("{:<7} {:>5} {:>5} {:>10}  {:<10} {}", columns.numbers, columns.in, columns.out,
                    columns.parameters, columns.precision, indent);
    const std::string margin = std::string(line.size() - indent.size(), ' ') + indent + "  ";
    const std::vector<std::string> words = Split(text);
    line += words[0];
    for (const std::string& word : std::span(words).subspan(1)) {
      if (line.size() + 1 + word.size() > kLongestLine) {
        AddLine(line);
        line = margin + word;
      } else {
        line += " " + word;
      }
    }
    AddLine(line);
  }

  std::string text_;
};

}  // namespace

std::string ModelSummary(const Model& model) {
  SummaryTable table;
  for (const std::string& fact : ModelFacts(model)) table.AddLine(fact);
  if (model.nnet.Empty()) return table.Text();
  table.AddLine("");
  table.AddHeader();
  const std::vector<NetworkOutline> networks = OutlineNetworks(model);
  for (const NetworkOutline& network : networks) {
    if (networks.size() > 1) table.AddLine(network.Heading());
    table.AddNetwork(network);
  }
  return table.Text();
}

}  // namespace linnet
