#include "linnet/app/charts.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "linnet/app/markup.h"

namespace linnet {
namespace {

constexpr std::array kColours = {"#0b62a4", "#d1600a", "#1a8a4a", "#b3304f",
                                 "#7450b0", "#7a5a3a", "#0a9aa8", "#8a8a12"};

std::string Text(double x, double y, std::string_view anchor, const std::string& text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     HtmlText(text));
}

}  // namespace

std::string LineChart(const std::string& title, const std::vector<Curve>& curves,
                      bool logarithmic) {
  constexpr double kLeft = 62;
  constexpr double kWidth = 340;
  constexpr double kTop = 10;
  constexpr double kHeight = 170;
  const auto height_of = [&](double value) { return logarithmic ? std::log(value) : value; };
  double low = logarithmic ? HUGE_VAL : 0;
  double high = -HUGE_VAL;
  size_t epochs = 1;
  for (const Curve& curve : curves) {
    epochs = std::max(epochs, curve.values.size());
    for (const double value : curve.values) {
      if (!std::isfinite(height_of(value))) continue;
      low = std::min(low, height_of(value));
      high = std::max(high, height_of(value));
    }
  }
  if (high < low) low = high = 0;
  if (high == low) ++high;
  const auto x_of = [&](size_t epoch) {
    return kLeft + kWidth * (epochs > 1 ? static_cast<double>(epoch) / (epochs - 1) : 0.5);
  };
  const auto y_of = [&](double height) { return kTop + kHeight * (high - height) / (high - low); };

  std::string svg;
  for (int line = 0; line <= 4; ++line) {
    const double height = std::lerp(low, high, line / 4.0);
    svg += fmt::format(R"(<path d="M{} {:.1f}h{}" stroke="#ddd"/>)", kLeft, y_of(height), kWidth) +
           Text(kLeft - 6, y_of(height) + 4, "end",
                fmt::format("{:.3g}", logarithmic ? std::exp(height) : height));
  }
  svg += Text(x_of(0), kTop + kHeight + 18, "middle", "epoch 1");
  if (epochs > 1)
    svg += Text(x_of(epochs - 1), kTop + kHeight + 18, "middle", std::to_string(epochs));
  std::string legend;
  for (size_t index = 0; const Curve& curve : curves) {
    const char* colour = kColours[index++ % kColours.size()];
    std::string points;
    for (size_t epoch = 0; epoch < curve.values.size(); ++epoch) {
      if (std::isfinite(height_of(curve.values[epoch])))
        points += fmt::format("{:.1f},{:.1f} ", x_of(epoch), y_of(height_of(curve.values[epoch])));
    }
    // A lone point is doubled, so that its round ends show.
    svg += fmt::format(
        R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="{}" stroke-linecap="round"/>)",
        epochs > 1 ? points : points + points, colour, epochs > 1 ? 2 : 6);
    if (!curve.name.empty())
      legend += fmt::format(R"(<span style="color:{}">{}</span> )", colour, HtmlText(curve.name));
  }
  return fmt::format(
      R"(<figure><figcaption>{}</figcaption><svg viewBox="0 0 420 205" role="img">{}</svg><p>{}</p></figure>)"
      "\n",
      HtmlText(title), svg, legend);
}

std::string HeatMap(const CuMatrix<float>& values, const std::vector<std::string>& labels,
                    int cell_height) {
  constexpr int kShades = 16;
  constexpr double kLeft = 90;
  constexpr double kWidth = 810;
  const std::vector<float> all = ToVector<float>(values);
  if (all.empty()) return "";
  const auto [low, high] = std::ranges::minmax(all);
  const int cols = values.NumCols();
  std::array<std::string, kShades> cells;
  for (int index = 0; index < std::ssize(all); ++index) {
    const double share =
        high > low ? (static_cast<double>(all[index]) - low) / (static_cast<double>(high) - low)
                   : 0;
    cells[std::clamp<int64_t>(std::llround(share * (kShades - 1)), 0, kShades - 1)] +=
        fmt::format("M{} {}h1", index / cols, cols - index % cols);
  }
  std::string svg = fmt::format(
      R"svg(<svg viewBox="0 0 {} {}" role="img"><rect x="{}" width="{}" height="100%" fill="#f4f4f4"/>)svg"
      R"svg(<g transform="translate({} 0) scale({} {}) translate(0 -.5)" stroke="#06345c" shape-rendering="crispEdges">)svg",
      kLeft + kWidth, cols * cell_height, kLeft, kWidth, kLeft, kWidth / values.NumRows(),
      cell_height);
  for (int shade = 1; shade < kShades; ++shade)
    svg += fmt::format(R"(<path opacity="{:.2f}" d="{}"/>)", shade / (kShades - 1.0), cells[shade]);
  svg += "</g>";
  for (int col = 0; const std::string& label : labels)
    svg += Text(kLeft - 6, (cols - col++) * cell_height - 3, "end", label);
  return svg + "</svg>\n";
}

}  // namespace linnet
