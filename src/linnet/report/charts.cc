#include "linnet/report/charts.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "linnet/report/markup.h"

namespace linnet {
namespace {

constexpr std::array kColours = {"#0b62a4", "#d1600a", "#1a8a4a", "#b3304f",
                                 "#7450b0", "#7a5a3a", "#0a9aa8", "#8a8a12"};

std::string Text(double x, double y, std::string_view anchor, const std::string& text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     HtmlText(text));
}

/// Epochs across, and a range that holds all the curves upward.
class Axes {
 public:
  Axes(const std::vector<Series>& curves, bool logarithmic)
      : logarithmic_(logarithmic), low_(logarithmic ? HUGE_VAL : 0) {
    for (const Series& curve : curves) {
      epochs_ = std::max(epochs_, curve.values.size());
      for (const double value : curve.values) {
        if (!std::isfinite(HeightOf(value))) continue;
        low_ = std::min(low_, HeightOf(value));
        high_ = std::max(high_, HeightOf(value));
      }
    }
    if (high_ < low_) low_ = high_ = 0;
    if (high_ == low_) ++high_;
  }

  std::string Grid() const {
    std::string svg;
    for (int line = 0; line <= 4; ++line) {
      const double height = std::lerp(low_, high_, line / 4.0);
      svg += fmt::format(R"(<path d="M{} {:.1f}h{}" stroke="#ddd"/>)", kLeft, Y(height), kWidth) +
             Text(kLeft - 6, Y(height) + 4, "end",
                  fmt::format("{:.3g}", logarithmic_ ? std::exp(height) : height));
    }
    svg += Text(X(0), kTop + kHeight + 18, "middle", "epoch 1");
    if (epochs_ > 1)
      svg += Text(X(epochs_ - 1), kTop + kHeight + 18, "middle", std::to_string(epochs_));
    return svg;
  }

  std::string Line(const Series& curve, std::string_view colour) const {
    std::string points;
    for (size_t epoch = 0; epoch < curve.values.size(); ++epoch) {
      const double height = HeightOf(curve.values[epoch]);
      if (std::isfinite(height)) points += fmt::format("{:.1f},{:.1f} ", X(epoch), Y(height));
    }
    // A lone point is doubled, so that its round ends show.
    return fmt::format(
        R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="{}" stroke-linecap="round"/>)",
        epochs_ > 1 ? points : points + points, colour, epochs_ > 1 ? 2 : 6);
  }

 private:
  static constexpr double kLeft = 62;
  static constexpr double kWidth = 340;
  static constexpr double kTop = 10;
  static constexpr double kHeight = 170;

  double HeightOf(double value) const { return logarithmic_ ? std::log(value) : value; }
  double X(size_t epoch) const {
    return kLeft + kWidth * (epochs_ > 1 ? static_cast<double>(epoch) / (epochs_ - 1) : 0.5);
  }
  double Y(double height) const { return kTop + kHeight * (high_ - height) / (high_ - low_); }

  bool logarithmic_;
  double low_;
  double high_ = -HUGE_VAL;
  size_t epochs_ = 1;
};

}  // namespace

std::string LineChart(const std::string& title, const std::vector<Series>& curves,
                      bool logarithmic) {
  const Axes axes(curves, logarithmic);
  std::string svg = axes.Grid();
  std::string legend;
  for (size_t index = 0; const Series& curve : curves) {
    const char* colour = kColours[index++ % kColours.size()];
    svg += axes.Line(curve, colour);
    if (!curve.name.empty())
      legend += fmt::format(R"(<span style="color:{}">{}</span> )", colour, HtmlText(curve.name));
  }
  return fmt::format(
      R"(<figure><figcaption>{}</figcaption><svg viewBox="0 0 420 205" role="img">{}</svg><p>{}</p></figure>)"
      "\n",
      HtmlText(title), svg, legend);
}

std::string TradeOffChart(const std::string& title,
                          const std::vector<std::pair<double, double>>& points) {
  constexpr int kLowestPower = -1;
  constexpr int kPowers = 4;
  const auto x_of = [](double alarms) {
    return 50 + 340 * std::clamp((std::log10(alarms) - kLowestPower) / kPowers, 0.0, 1.0);
  };
  const auto y_of = [](double misses) { return 180 - 17 * std::sqrt(misses); };
  std::string svg = Text(220, 216, "middle", "false alarms an hour");
  for (int power = kLowestPower; power <= kLowestPower + kPowers; ++power) {
    const double alarms = std::pow(10, power);
    svg += fmt::format(R"(<path d="M{:.1f} 10v170" stroke="#ddd"/>)", x_of(alarms)) +
           Text(x_of(alarms), 198, "middle", fmt::format("{:g}", alarms));
  }
  for (const double misses : {0, 1, 5, 10, 25, 50, 100})
    svg += fmt::format(R"(<path d="M50 {:.1f}h340" stroke="#ddd"/>)", y_of(misses)) +
           Text(44, y_of(misses) + 4, "end", fmt::format("{:g}%", misses));
  std::string path = "M50 10";
  for (const auto& [misses, alarms] : points)
    path += fmt::format("H{:.1f}V{:.1f}", x_of(alarms), y_of(misses));
  return fmt::format(
      R"(<figure style="max-width:36em"><figcaption>{}</figcaption><svg viewBox="0 0 420 222" role="img">{})"
      R"(<path d="{}" fill="none" stroke="{}" stroke-width="2"/></svg></figure>)"
      "\n",
      HtmlText(title), svg, path, kColours[0]);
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
    const auto shade = std::clamp<int64_t>(std::llround(share * (kShades - 1)), 0, kShades - 1);
    const int x = index / cols;
    const int y = cols - index % cols;
    cells[shade] += fmt::format("M{} {}h1", x, y);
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

std::string Histogram(std::span<const int64_t> counts) {
  constexpr int kHeight = 22;
  int64_t most = 1;
  for (const int64_t count : counts) most = std::max(most, count);
  // A page has a thousand of these, so the bars are one outline with whole numbers.
  std::string outline = fmt::format("M0 {}", kHeight);
  for (const int64_t count : counts) {
    const double share = std::sqrt(static_cast<double>(count) / static_cast<double>(most));
    outline += fmt::format("V{}h1", kHeight - static_cast<int>(std::ceil(kHeight * share)));
  }
  return fmt::format(
      R"(<svg viewBox="0 0 {} {}" preserveAspectRatio="none"><path d="{}V{}z"/></svg>)",
      counts.size(), kHeight, outline, kHeight);
}

}  // namespace linnet
