#include "linnet/io/file-name.h"

#include <algorithm>
#include <filesystem>

#include "linnet/base/error.h"
#include "linnet/base/text.h"

namespace linnet {
namespace {

FileName PlainFile(std::string_view name, std::string_view pipe_form) {
  Require(Trim(name) == name, "the file name '{}' starts or ends with white space", name);
  Require(name.find('|') == std::string_view::npos,
          "found '{}', expected a file name without '|', or a pipe written as '{}'", name,
          pipe_form);
  Require(!TableName::IsSpecifier(name), "found the table '{}', expected a file name", name);
  const size_t colon = name.find_last_not_of("0123456789");
  if (colon != std::string_view::npos && colon > 0 && name[colon] == ':') {
    if (const auto offset = ParseNumber<int64_t>(name.substr(colon + 1))) {
      return {FileName::Kind::kFile, std::string(name.substr(0, colon)), *offset};
    }
  }
  return {FileName::Kind::kFile, std::string(name)};
}

std::vector<std::string> Words(std::string_view specifier) {
  const size_t colon = specifier.find(':');
  if (colon == std::string_view::npos) return {};
  return Split(specifier.substr(0, colon), ", ");
}

bool ApplyWord(const std::string& word, bool reading, TableName& table) {
  struct Switch {
    std::string_view word;
    bool* value;
    bool applies;
  };
  if (word == "ark") return !table.has_script && !std::exchange(table.has_archive, true);
  if (word == "scp")
    return !(reading && table.has_archive) && !std::exchange(table.has_script, true);
  if (word == "t" || word == "b") {
    table.binary = word == "b";
    return true;
  }
  for (const auto& [name, value, applies] :
       {Switch{"p", &table.permissive, true}, Switch{"f", &table.flush, !reading},
        Switch{"s", &table.sorted, reading}, Switch{"cs", &table.called_sorted, reading},
        Switch{"o", &table.once, reading}}) {
    if (applies && (word == name || word == "n" + std::string(name))) {
      *value = word == name;
      return true;
    }
  }
  return reading && word == "bg";
}

TableName ParseTable(std::string_view specifier, bool reading) {
  Require(TableName::IsSpecifier(specifier),
          "found '{0}', expected a table such as 'ark:{0}' or 'scp:{0}'", specifier);
  TableName table;
  for (const std::string& word : Words(specifier)) {
    Require(ApplyWord(word, reading, table), "'{}': found {}, expected {}", specifier, Quoted(word),
            reading ? "one of ark and scp, and any of t, b, p, np, s, ns, cs, ncs, o, no, bg"
                    : "ark, scp or ark,scp in that order, and any of t, b, p, f, nf");
  }
  const std::string_view name = specifier.substr(specifier.find(':') + 1);
  if (table.has_archive && table.has_script) {
    const size_t comma = name.find(',');
    Require(comma != std::string_view::npos, "found '{}', expected 'ark,scp:ARCHIVE,SCRIPT'",
            specifier);
    table.archive = name.substr(0, comma);
    table.script = name.substr(comma + 1);
  } else {
    (table.has_archive ? table.archive : table.script) = name;
  }
  return table;
}

}  // namespace

FileName FileName::ForReading(std::string_view name) {
  if (name.empty() || name == "-") return {Kind::kStandard, "standard input"};
  if (std::error_code error;
      name.find('|') != std::string_view::npos && std::filesystem::exists(name, error))
    return {Kind::kFile, std::string(name)};
  if (name.ends_with('|') && !name.starts_with('|')) {
    return {Kind::kPipe, std::string(name.substr(0, name.size() - 1))};
  }
  return PlainFile(name, "command |");
}

FileName FileName::ForWriting(std::string_view name) {
  if (name.empty() || name == "-") return {Kind::kStandard, "standard output"};
  if (name.starts_with('|')) return {Kind::kPipe, std::string(name.substr(1))};
  FileName file = PlainFile(name, "| command");
  Require(file.offset < 0, "cannot write to '{}': the name would be read as an offset", name);
  return file;
}

TableName TableName::ForReading(std::string_view specifier) {
  return ParseTable(specifier, /*reading=*/true);
}

TableName TableName::ForWriting(std::string_view specifier) {
  return ParseTable(specifier, /*reading=*/false);
}

bool TableName::IsSpecifier(std::string_view name) {
  return std::ranges::any_of(
      Words(name), [](const std::string& word) { return word == "ark" || word == "scp"; });
}

}  // namespace linnet
