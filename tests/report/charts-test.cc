// Where the pictures put their values, and how a score sheet lays out its text.
#include "linnet/report/charts.h"

#include <cmath>

#include "linnet/report/markup.h"
#include "linnet/report/score-sheet.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

// A line chart's plot runs from x = 62 to 402, and from y = 180 up to 10.

TEST_CASE("a linear chart runs from zero to the greatest value of any curve", "[report]") {
  const std::string svg = LineChart("", {{"one", {4, 2, 1}}, {"two", {8}}}, /*logarithmic=*/false);
  CHECK(
      Mentions(svg, {R"(points="62.0,95.0 232.0,137.5 402.0,158.8 ")", R"(points="62.0,10.0 ")"}));
  CHECK(Mentions(svg, {">0</text>", ">6</text>", ">8</text>", ">3</text>", ">one<", ">two<"}));
}

TEST_CASE("a logarithmic chart spaces ratios evenly, and leaves out what it cannot show",
          "[report]") {
  const std::string svg = LineChart("", {{"", {100, 0, 1, NAN, 0.01}}}, /*logarithmic=*/true);
  CHECK(Mentions(svg, {R"(points="62.0,10.0 232.0,95.0 402.0,180.0 ")", ">0.1</text>"}));
}

TEST_CASE("a chart of one value or of none still has a scale", "[report]") {
  CHECK(Mentions(LineChart("", {{"", {5}}}, true), {R"(points="232.0,180.0 232.0,180.0 ")"}));
  for (const bool logarithmic : {false, true}) {
    const std::string svg = LineChart("", {{"", {NAN, HUGE_VAL}}}, logarithmic);
    CHECK(Mentions(svg, {R"(points="")"}));
    CHECK_FALSE(Mentions(svg, {"nan"}));
    CHECK_FALSE(Mentions(svg, {"inf"}));
  }
}

TEST_CASE("a trade-off curve steps through its points, and stays inside its axes", "[report]") {
  // A tenfold rate is 85 further right, from 0.1 at x = 50. Misses are at y = 180 - 17 sqrt(%).
  CHECK(Mentions(TradeOffChart("", {{100, 0}, {25, 1}, {4, 100}, {0, 1e6}}),
                 {R"(d="M50 10H50.0V10.0H135.0V95.0H305.0V146.0H390.0V180.0")"}));
}

TEST_CASE("a heat map has frames across and columns upward, darker where greater", "[report]") {
  const auto map_of = [](const Plain& values) {
    return HeatMap(CuMatrix<float>(values.View(), Device::Cpu()), {"low", "high"}, 10);
  };
  const std::string svg = map_of({{-3, 12}, {0, -3}, {12, 6}});
  CHECK(Mentions(svg, {R"(opacity="1.00" d="M0 1h1M2 2h1")", R"(opacity="0.20" d="M1 2h1")",
                       R"(opacity="0.60" d="M2 1h1")", "scale(270 10)"}));
  CHECK(
      Mentions(svg, {R"(y="17.0" text-anchor="end">low<)", R"(y="7.0" text-anchor="end">high<)"}));
  CHECK_FALSE(Mentions(map_of({{7, 7}}), {"h1"}));
  CHECK(HeatMap(CuMatrix<float>(Device::Cpu()), {}, 10).empty());
}

TEST_CASE("users' text never becomes markup", "[report]") {
  const std::string text = "<q>&";
  ScoreSheet sheet;
  sheet.AddLine(text);
  sheet.AddTable(text, {{text}, {text}});
  sheet.AddAlignment(text, {{text, text}, {text, ""}, {"", text}});
  sheet.AddFigure(LineChart(text, {{text, {1}}}, false));
  sheet.AddFigure(TradeOffChart(text, {}));
  sheet.AddFigure(HeatMap(CuMatrix<float>(1, 1, Device::Cpu()), {text}, 10));
  CHECK(Mentions(sheet.Page(text), {"<h1>&lt;q&gt;&amp;</h1>", "default-src 'none'", "<svg"}));
  CHECK_FALSE(Mentions(sheet.Page(text), {"<q>"}));
  CHECK_FALSE(Mentions(sheet.Text(), {"<svg"}));
  CHECK(JsonString("\"a\"\n\xff") == "\"\\\"a\\\"\\n\ufffd\"");
}

TEST_CASE("columns line up in a terminal, where some characters are twice as wide", "[report]") {
  ScoreSheet sheet;
  sheet.AddTable("Title", {{"a", "b"}, {"日本", "1"}, {"été", ""}});
  sheet.AddAlignment("key", {{"same", "same"}, {"日本", "x"}, {"", "new"}, {"old", ""}});
  CHECK(sheet.Text() ==
        "Title\n"
        "  a     b\n"
        "  日本  1\n"
        "  été\n"
        "key\n"
        "  ref: same 日本 *   old\n"
        "  hyp: same x    new *\n"
        "            S    I   D\n");
  CHECK(Mentions(sheet.Page(""),
                 {"<tr><th>a<th>b<tr><td>日本<td>1", "same <del>日本</del><ins>x</ins>"}));
}

}  // namespace
}  // namespace linnet::test
