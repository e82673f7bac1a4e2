#pragma once

#include <string>
#include <vector>

namespace linnet {

/// Results, as text for a terminal and as a page that needs no other file.
class ScoreSheet {
 public:
  using Row = std::vector<std::string>;

  void AddLine(const std::string& line);
  /// The first row is the header.
  void AddTable(const std::string& title, const std::vector<Row>& rows);
  /// Each column holds a unit of the reference over one of the hypothesis.
  void AddAlignment(const std::string& key,
                    const std::vector<std::pair<std::string, std::string>>& columns);
  /// Only on the page.
  void AddFigure(const std::string& html) { html_ += html; }

  const std::string& Text() const { return text_; }
  std::string Page(const std::string& title) const;

 private:
  std::string text_;
  std::string html_;
};

}  // namespace linnet
