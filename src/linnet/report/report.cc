#include "linnet/report/report.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "linnet/report/charts.h"
#include "linnet/report/markup.h"

namespace linnet {
namespace {

using Json = nlohmann::ordered_json;

double NumberAt(const Json& object, const Json::json_pointer& place) {
  return object.contains(place) && object[place].is_number() ? object[place].get<double>() : NAN;
}

std::string Charts(const std::vector<std::string>& metrics, bool held_out) {
  std::vector<Json> epochs(metrics.size());
  std::ranges::transform(metrics, epochs.begin(),
                         [](const std::string& line) { return Json::parse(line); });
  const auto curve = [&](const std::string& name, const std::string& place, double scale = 1) {
    Series result{name};
    for (const Json& epoch : epochs)
      result.values.push_back(scale * NumberAt(epoch, Json::json_pointer(place)));
    return result;
  };
  std::vector<Series> losses = {curve("training", "/loss")};
  if (held_out) losses.push_back(curve("validation", "/valid_loss"));
  std::vector<Series> weights;
  std::vector<Series> gradients;
  for (const Json& layer : epochs.back().at("layers")) {
    const std::string place = fmt::format("/layers/{}/", weights.size());
    weights.push_back(curve(layer.at("name"), place + "weight_rms"));
    gradients.push_back(curve(layer.at("name"), place + "gradient_rms"));
  }
  return LineChart("Loss", losses, true) +
         (held_out ? LineChart("Validation errors, %", {curve("", "/valid_error_percent")}, false)
                   : "") +
         LineChart("Learning rate", {curve("", "/learn_rate")}, false) +
         LineChart("Speed, thousands of frames a second", {curve("", "/frames_per_second", 1e-3)},
                   false) +
         LineChart("Weight size, RMS", weights, true) +
         LineChart("Gradient size, RMS", gradients, true);
}

/// The classes that are likeliest somewhere, so that thousands of them still fit.
std::string PosteriorMap(const Inspector& inspector, int frames) {
  constexpr size_t kMostClasses = 24;
  const CuMatrix<float>& all = inspector.example.posteriors;
  std::vector<float> peaks(all.NumCols());
  for (int row = 0; row < frames; ++row)
    std::ranges::transform(peaks, all.HostRow(row), peaks.begin(), std::ranges::max);
  std::vector<int> shown(peaks.size());
  std::iota(shown.begin(), shown.end(), 0);
  std::ranges::stable_sort(shown, std::greater(), [&](int id) { return peaks[id]; });
  shown.resize(std::min(shown.size(), kMostClasses));
  std::ranges::sort(shown, std::greater());
  CuMatrix<float> picked(frames, static_cast<int>(shown.size()), Device::Cpu());
  std::vector<std::string> names;
  for (int col = 0; const int id : shown) {
    Copy(all.View().Rows(0, frames).Cols(id, 1), picked.View().Cols(col++, 1));
    names.push_back(inspector.NameOf(id));
  }
  return HeatMap(picked, names, 14);
}

std::string Picture(const Inspector& inspector) {
  constexpr int kMostCells = 60'000;
  const auto& [verdict, frames, posteriors] = inspector.example;
  if (posteriors.NumRows() == 0) return "";
  // Both pictures show the same share of the utterance.
  const double frames_per_row = static_cast<double>(frames.NumRows()) / posteriors.NumRows();
  const int most_frames = std::max(kMostCells / frames.NumCols(), 1);
  const int rows =
      std::clamp(static_cast<int>(most_frames / frames_per_row), 1, posteriors.NumRows());
  const int shown = std::clamp(static_cast<int>(std::lround(rows * frames_per_row)), 1,
                               std::min(frames.NumRows(), most_frames));
  return fmt::format("<h2>Features and posteriors</h2>\n<p>{}{}<br>Wanted: {}<br>Heard: {}</p>\n",
                     HtmlText(verdict.key), rows < posteriors.NumRows() ? ", its start" : "",
                     HtmlText(verdict.wanted), HtmlText(verdict.heard)) +
         HeatMap(CuMatrix<float>(frames.View().Rows(0, shown), Device::Cpu()), {},
                 std::max(160 / frames.NumCols(), 1)) +
         PosteriorMap(inspector, rows);
}

}  // namespace

std::string EpochMetrics::JsonLine() const {
  Json line = {{"epoch", epoch}, {"steps", progress.steps}, {"loss", progress.totals.Mean()}};
  if (valid.weight > 0)
    line.update({{"valid_loss", valid.Mean()}, {"valid_error_percent", valid.ErrorPercent()}});
  line.update({{"learn_rate", learn_rate},
               {"seconds", progress.seconds},
               {"frames_per_second", frames / progress.seconds},
               {"layers", Json::array()}});
  for (const Layer& layer : layers)
    line["layers"].push_back(
        {{"name", layer.name}, {"weight_rms", layer.weights}, {"gradient_rms", layer.gradients}});
  return line.dump();
}

std::pair<double, double> ValidationScore(const std::string& line) {
  const Json epoch = Json::parse(line);
  const double errors = NumberAt(epoch, Json::json_pointer("/valid_error_percent"));
  if (std::isnan(errors)) return {HUGE_VAL, HUGE_VAL};
  return {errors, NumberAt(epoch, Json::json_pointer("/valid_loss"))};
}

std::string ReportPage(const std::string& title, const std::string& summary,
                       const std::vector<std::string>& metrics, const Inspector& inspector,
                       bool held_out) {
  std::string rows;
  for (const auto& [key, badness, wanted, heard] : inspector.worst) {
    rows += fmt::format("<tr><td>{}<td style=\"white-space:nowrap\">{:.0f}%<td>{}<td>{}\n",
                        HtmlText(key), 100 * badness, HtmlText(wanted), HtmlText(heard));
  }
  return HtmlPage(
      title, fmt::format(R"(<p>{}</p>
<div class="charts">{}</div>
<h2>The worst {} utterances</h2>
<table><tr><th>Key<th>Wrong<th>Wanted<th>Heard
{}</table>
{})",
                         HtmlText(summary), Charts(metrics, held_out),
                         held_out ? "validation" : "of some training", rows, Picture(inspector)));
}

}  // namespace linnet
