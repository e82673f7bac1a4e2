#include "linnet/report/score-sheet.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "linnet/report/markup.h"

namespace linnet {
namespace {

/// In a terminal's columns. fmt shows a width only by how much it pads, and no text is wider than
/// its number of bytes.
size_t Width(const std::string& text) {
  const size_t columns = text.size();
  const size_t padding = fmt::formatted_size("{:{}}", text, columns) - text.size();
  return columns - padding;
}

/// Insertion, deletion, substitution or nothing.
std::string_view EditMark(const std::string& wanted, const std::string& heard) {
  if (wanted == heard) return "";
  if (wanted.empty()) return "I";
  return heard.empty() ? "D" : "S";
}

std::string TrimmedLine(std::string line) {
  line.erase(line.find_last_not_of(' ') + 1);
  return line + "\n";
}

}  // namespace

void ScoreSheet::AddLine(const std::string& line) {
  text_ += line + "\n";
  html_ += fmt::format("<pre>{}</pre>\n", HtmlText(line));
}

void ScoreSheet::AddTable(const std::string& title, const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows)
    std::ranges::transform(widths, row, widths.begin(), [](size_t most, const std::string& cell) {
      return std::max(most, Width(cell));
    });
  text_ += title + "\n";
  html_ += fmt::format("<h2>{}</h2><table style=\"width:auto\">\n", HtmlText(title));
  for (const Row& row : rows) {
    std::string line;
    html_ += "<tr>";
    for (size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("  {:{}}", row[column], widths[column]);
      html_ += (&row == &rows.front() ? "<th>" : "<td>") + HtmlText(row[column]);
    }
    text_ += TrimmedLine(line);
  }
  html_ += "</table>\n";
}

void ScoreSheet::AddAlignment(const std::string& key,
                              const std::vector<std::pair<std::string, std::string>>& columns) {
  std::array<std::string, 3> lines = {"  ref:", "  hyp:", "      "};
  html_ += fmt::format("<p><b>{}</b><br>", HtmlText(key));
  for (const auto& [wanted, heard] : columns) {
    const size_t width = std::max(Width(wanted), Width(heard));
    lines[0] += fmt::format(" {:{}}", wanted.empty() ? "*" : wanted, width);
    lines[1] += fmt::format(" {:{}}", heard.empty() ? "*" : heard, width);
    lines[2] += fmt::format(" {:{}}", EditMark(wanted, heard), width);
    html_ += wanted == heard
                 ? HtmlText(wanted) + " "
                 : fmt::format("<del>{}</del><ins>{}</ins> ", HtmlText(wanted), HtmlText(heard));
  }
  text_ += key + "\n" + TrimmedLine(lines[0]) + TrimmedLine(lines[1]) + TrimmedLine(lines[2]);
  html_ += "</p>\n";
}

std::string ScoreSheet::Page(const std::string& title) const { return HtmlPage(title, html_); }

}  // namespace linnet
