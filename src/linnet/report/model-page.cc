#include "linnet/report/model-page.h"

#include <algorithm>

#include "linnet/base/text.h"
#include "linnet/report/branch-lanes.h"
#include "linnet/report/charts.h"
#include "linnet/report/markup.h"
#include "linnet/report/repeats.h"
#include "linnet/report/weight-statistics.h"

namespace linnet {
namespace {

// A row has its lanes, its box on the main line, and its weights. The lines are borders, so they
// stretch with a row whose text wraps. A branch meets a box 14px below the top of its row.
constexpr std::string_view kDrawingStyle = R"(<style>
body { max-width: 76em } h2 { margin-top: 1.6em; font-size: 1.2em } h3 { font-size: 1em; margin: .5em 0 }
.net { --step: calc(min(14px * var(--lanes), 140px) / var(--lanes)); overflow-x: auto; font-size: 13px }
.row { display: grid; grid-template-columns: calc(var(--lanes) * var(--step) + 4px) minmax(15em, 26em) minmax(50em, 1fr) }
.lanes { position: relative }
.lanes i { position: absolute; top: 0; bottom: 0; right: 0; width: calc((var(--lane) + 1) * var(--step)); box-sizing: border-box; border: 0 solid #d1600a; border-left-width: 2px }
.lanes .from { top: 14px; border-top-width: 2px; border-top-left-radius: 6px }
.lanes .to { height: 16px; border-bottom-width: 2px; border-bottom-left-radius: 6px }
.lanes .to::after { content: ""; position: absolute; right: -1px; bottom: -6px; border: 5px solid transparent; border-left: 7px solid #d1600a; border-right: 0 }
.flow { background: linear-gradient(#888, #888) 2em 0 / 2px 100% no-repeat; display: flex; flex-direction: column; justify-content: space-between; min-width: 0 }
.ends .flow { background: none }
.box { border: 1px solid #aaa; border-radius: 5px; padding: 4px 8px; background: #f6f6f6; overflow-wrap: anywhere }
.learns { background: #e3effa; border-color: #0b62a4 } .wires { background: #fdf0e4; border-color: #d1600a } .box:target { outline: 3px solid #1a8a4a }
.box span { float: right; color: #555; margin-left: .6em } .box small { display: block; color: #555 } .box em { color: #a04800 }
.size { padding-left: 2.7em; color: #555; font-size: 12px; line-height: 17px }
.weights { padding: 0 0 6px 1.2em } .weights p { margin: 0; display: grid; align-items: center; gap: 0 .5em; grid-template-columns: minmax(6em, 15em) 7.5em 3em repeat(4, 5.4em) 96px }
.weights p > :nth-child(n+2) { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap } .weights svg { height: 22px; margin: 2px 0; fill: #0b62a4; background: #f6f6f6 }
.titles { color: #555 } .nested { grid-column: 2 / 4; border-left: 2px solid #888; margin-left: 2em; padding: 0 0 .6em .8em; min-width: 0 }
summary { list-style: none; cursor: pointer } summary .box { border-style: dashed; background: #fff; margin-bottom: 6px }
summary .box::before { content: "\25b8  " } [open] > summary .box::before { content: "\25be  " }
</style>
)";

constexpr std::string_view kHowToRead =
    "<p>Frames go down the grey line, where each number is a width. An orange line carries a named "
    "value past the layers beside it, and in a decoder it also brings the encoder's output. A "
    "histogram runs from the least value to the greatest, and "
    "its heights are the square roots of the counts, so that rare values show.</p>\n";

/// One line of the table beside a layer.
std::string WeightsLine(const WeightsOutline& weights) {
  const ConstMatrixView values = weights.values;
  const WeightStatistics spread = WeightStatistics::Of(values);
  const std::string shape = values.NumRows() == 1
                                ? std::to_string(values.NumCols())
                                : fmt::format("{} × {}", values.NumRows(), values.NumCols());
  std::string line =
      fmt::format("<p><span>{}{}</span><span>{}</span><span>{}</span>", HtmlText(weights.name),
                  weights.learned ? "" : " (not learned)", shape, weights.precision);
  for (const double statistic : {spread.mean, spread.deviation, spread.least, spread.most})
    line += fmt::format("<span>{:.3g}</span>", statistic);
  return line + Histogram(spread.counts) + "</p>";
}

std::string UnusualOptions(const LayerOutline& layer) {
  constexpr size_t kMostWords = 24;  // A <Copy> may list thousands of columns.
  std::vector<std::string> options;
  for (const OptionOutline& option : layer.options) {
    if (option.is_usual) continue;
    std::vector<std::string> words = Split(option.value);
    if (words.size() > kMostWords) {
      words.resize(kMostWords);
      words.emplace_back("… ]");
    }
    options.push_back(option.name + " " + Join(words, " "));
  }
  return Join(options, ", ");
}

/// The layer's number, marker, named value and options.
std::string LayerBox(const LayerOutline& layer) {
  const Component& component = *layer.component;
  const Wiring wiring = component.GetWiring();
  const bool is_wired = wiring.kind != Wiring::Kind::kNone;
  std::string box;
  if (layer.parameters > 0) box += fmt::format("<span>{}</span>", ShortCount(layer.parameters));
  if (layer.number > 0) box += fmt::format("{} ", layer.number);
  box += fmt::format("<b>{}</b>", HtmlText(std::string(component.Marker())));
  if (is_wired) box += fmt::format(" <em>{}</em>", HtmlText(std::string(wiring.name)));
  if (!component.Name().empty())
    box += fmt::format("<small>{}</small>", HtmlText(component.Name()));
  if (const std::string options = UnusualOptions(layer); !options.empty())
    box += fmt::format("<small>{}</small>", HtmlText(options));

  std::string_view colour;
  if (is_wired) colour = " wires";
  if (layer.parameters > 0) colour = " learns";
  const std::string id = layer.number > 0 ? fmt::format(R"( id="c{}")", layer.number) : "";
  return fmt::format(R"(<div class="box{}"{}>{}</div>)", colour, id, box);
}

class NetworkDrawing {
 public:
  explicit NetworkDrawing(const NetworkOutline& network)
      : network_(network), branches_(BranchesInLanes(network)) {}

  std::string Html() const {
    if (network_.layers.empty()) return "";
    int lanes = 1;
    for (const BranchLane& branch : branches_) lanes = std::max(lanes, branch.lane + 1);
    std::string html = fmt::format(R"(<div class="net" style="--lanes:{}">)", lanes) + InputRow();
    for (const LayerBlock& block : FindRepeats(network_)) {
      for (int time = 0; time < block.times; ++time) html += BlockRows(block, time);
    }
    return html + "</div>\n";
  }

 private:
  static std::string Lane(const BranchLane& branch, std::string_view shape) {
    return fmt::format(R"(<i class="{}" style="--lane:{}"></i>)", shape, branch.lane);
  }

  /// The branches that come down to this layer from above, for a row that stands before it.
  std::string LanesAbove(int index) const {
    std::string html;
    for (const BranchLane& branch : branches_) {
      if (branch.source < index && index <= branch.last_user) html += Lane(branch, "by");
    }
    return html;
  }

  std::string LanesBeside(int index) const {
    std::string html;
    for (const BranchLane& branch : branches_) {
      if (branch.source == index) html += Lane(branch, "from");
      if (branch.source < index && index < branch.last_user) html += Lane(branch, "by");
      if (branch.source == network_.layers[index].source) html += Lane(branch, "to");
    }
    return html;
  }

  /// Whether the main line goes on into this layer. A <Take> ignores its input.
  bool IsFed(int index) const {
    return index == std::ssize(network_.layers) ||
           network_.layers[index].component->GetWiring().kind != Wiring::Kind::kTake;
  }

  /// `next` is the layer that the main line would go on to.
  std::string Row(const std::string& lanes, const std::string& flow, const std::string& beside,
                  int next) const {
    return fmt::format(R"(<div class="row{}"><div class="lanes">{}</div><div class="flow">{}</div>)"
                       "{}</div>\n",
                       IsFed(next) ? "" : " ends", lanes, flow, beside);
  }

  std::string InputRow() const {
    return Row(
        LanesAbove(0),
        fmt::format(R"(<div class="size">input {}</div>)", network_.nnet->InputDim()),
        R"(<div class="weights titles"><p><span>weights</span><span>shape</span><span></span>)"
        "<span>mean</span><span>deviation</span><span>least</span><span>greatest</span></p>"
        "</div>",
        /*next=*/0);
  }

  /// The width of a layer's output, and its rate where that changes.
  std::string OutputSize(int index) const {
    const FrameMap before = network_.nnet->GetLinks().MapBefore(index);
    const FrameMap after = network_.nnet->GetLinks().MapBefore(index + 1);
    std::string size = std::to_string(network_.layers[index].component->OutputDim());
    if (after.pooled && !before.pooled) {
      size += ", one row for the utterance";
    } else if (!after.pooled && (before.pooled || after.stride != before.stride)) {
      size += after.stride == 1 ? ", a row for each frame"
                                : fmt::format(", a row for every {} frames", after.stride);
    }
    return fmt::format(R"(<div class="size">{}</div>)", size);
  }

  std::string LayerRow(int index) const {
    const LayerOutline& layer = network_.layers[index];
    std::string beside;
    for (const WeightsOutline& weights : layer.weights) beside += WeightsLine(weights);
    if (!beside.empty()) beside = fmt::format(R"(<div class="weights">{}</div>)", beside);
    std::string html =
        Row(LanesBeside(index), LayerBox(layer) + OutputSize(index), beside, index + 1);
    for (const NetworkOutline& nested : layer.nested) {
      html += fmt::format(R"(<div class="row"><div class="lanes">{}</div>)"
                          R"(<div class="nested"><h3>{}</h3>{}</div></div>)",
                          LanesAbove(index + 1), HtmlText(nested.Heading()),
                          NetworkDrawing(nested).Html());
    }
    return html;
  }

  /// Of a block that repeats, only the first is open, and a click opens any other.
  std::string BlockRows(const LayerBlock& block, int time) const {
    const int first = block.At(time, 0);
    std::string rows;
    int64_t parameters = 0;
    for (int index = first; index < first + block.size; ++index) {
      rows += LayerRow(index);
      parameters += network_.layers[index].parameters;
    }
    if (block.times == 1) return rows;
    const int number = network_.layers[first].number;
    const std::string numbers =
        number > 0 ? fmt::format(": {} to {}", number, number + block.size - 1) : "";
    const std::string box = fmt::format(R"(<div class="box"><span>{}</span>Block {} of {}{}</div>)",
                                        ShortCount(parameters), time + 1, block.times, numbers);
    return fmt::format("<details{}><summary>{}</summary>\n{}</details>\n", time == 0 ? " open" : "",
                       Row(LanesAbove(first), box, "", first), rows);
  }

  const NetworkOutline& network_;
  std::vector<BranchLane> branches_;
};

std::string SymbolList(const Symbols& symbols) {
  constexpr int kMostShown = 200;
  if (symbols.Empty()) return "";
  const int shown = std::min(symbols.Size(), kMostShown);
  const std::vector<std::string> names(symbols.Names().begin(), symbols.Names().begin() + shown);
  const std::string rest =
      shown < symbols.Size() ? fmt::format(" … and {} more", symbols.Size() - shown) : "";
  return fmt::format("<h2>symbols</h2><p style=\"overflow-wrap:anywhere\">{}{}</p>\n",
                     HtmlText(Join(names, " ")), rest);
}

}  // namespace

std::string ModelPage(const std::string& title, const Model& model) {
  std::vector<std::string> facts = ModelFacts(model);
  for (std::string& fact : facts) fact = HtmlText(fact);
  std::string body = fmt::format("{}<p>{}</p>\n{}", kDrawingStyle, Join(facts, "<br>"), kHowToRead);
  for (const NetworkOutline& network : OutlineNetworks(model))
    body +=
        fmt::format("<h2>{}</h2>\n{}", HtmlText(network.Heading()), NetworkDrawing(network).Html());
  return HtmlPage(title, body + SymbolList(model.symbols));
}

}  // namespace linnet
