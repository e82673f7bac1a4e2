// Tables with a row for each utterance: NeMo's, Hugging Face's and Common Voice's.
#include <csv.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/data/label-tracks.h"
#include "linnet/data/layouts.h"

namespace linnet {
namespace {

namespace fs = std::filesystem;

using Names = std::initializer_list<std::string_view>;
constexpr auto kFileColumns =
    std::to_array<std::string_view>({"audio_filepath", "audio_filename", "file_name", "path"});
constexpr auto kNemoColumns = std::to_array<std::string_view>({"audio_filepath", "audio_filename"});
constexpr auto kTextColumns =
    std::to_array<std::string_view>({"transcription", "text", "sentence"});

struct Row {
  std::string position;
  std::map<std::string, std::string, std::less<>> cells;

  /// In the first of these columns that it has.
  const std::string* Find(std::span<const std::string_view> columns) const {
    for (const std::string_view column : columns) {
      if (const auto cell = cells.find(column); cell != cells.end()) return &cell->second;
    }
    return nullptr;
  }
  const std::string* Find(Names columns) const { return Find(std::span(columns)); }
};

std::vector<Row> ReadJsonLines(const fs::path& file, DataProblems& problems) {
  std::vector<Row> rows;
  Input input(file.native());
  for (std::string line, position = input.Position(); input.ReadLine(line);
       position = input.Position()) {
    if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    if (Trim(line).empty()) continue;
    AtPosition(position, [&] { RequireText(line); });
    const auto object = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!object.is_object()) {
      problems.AddError(
          fmt::format("{}: found {}, expected a JSON object on each line", position, Quoted(line)));
      continue;
    }
    Row& row = rows.emplace_back(position);
    for (const auto& [name, value] : object.items()) {
      if (value.is_primitive() && !value.is_null())
        row.cells[name] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  return rows;
}

struct Record {
  std::string position;
  std::vector<std::string> fields;
};

/// Without `quotes`, they are ordinary characters.
std::vector<Record> ReadRecords(const fs::path& file, char delimiter, bool quotes) {
  struct Reading {
    std::vector<Record> records;
    Record next;
  } reading;
  const auto end_field = [](void* bytes, size_t size, void* state) {
    static_cast<Reading*>(state)->next.fields.emplace_back(
        size > 0 ? static_cast<const char*>(bytes) : "", size);
  };
  const auto end_record = [](int /*last_byte*/, void* state) {
    auto& [records, next] = *static_cast<Reading*>(state);
    if (!Trim(Join(next.fields, "")).empty()) records.push_back(next);
    next = {};
  };
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_delim(&parser, delimiter);
  if (!quotes) csv_set_quote(&parser, '\0');
  Input input(file.native());
  input.TrySkip(kByteOrderMark);
  constexpr std::string_view kBadQuote =
      "{}: found a stray double quote, expected a whole cell in quotes, with any inside it doubled";
  for (std::string line, position = input.Position(); input.ReadLine(line);
       position = input.Position()) {
    AtPosition(position, [&] { RequireText(line); });
    if (reading.next.position.empty()) reading.next.position = position;
    line += '\n';
    Require(csv_parse(&parser, line.data(), line.size(), end_field, end_record, &reading) ==
                line.size(),
            kBadQuote, position);
  }
  Require(csv_fini(&parser, end_field, end_record, &reading) == 0, kBadQuote,
          reading.next.position);
  return reading.records;
}

std::string HeaderOf(const fs::path& file) {
  std::string header;
  for (Input input(file.native()); Trim(header).empty() && input.ReadLine(header);) {
  }
  return header;
}

std::vector<Row> ReadTable(const fs::path& file, DataProblems& problems) {
  const bool is_tsv = ToLower(file.extension().native()) == ".tsv";
  const std::string header = HeaderOf(file);
  // Spreadsheets in many languages save CSV with semicolons.
  const size_t first = header.find_first_of(",;\t");
  std::vector<Record> records =
      ReadRecords(file, first != std::string::npos ? header[first] : ',',
                  /*quotes=*/!is_tsv || header.find('"') != std::string::npos);
  Require(!records.empty(), "{} is empty, expected a header and a row for each utterance",
          file.native());
  std::vector<std::string> columns = records[0].fields;
  for (std::string& column : columns) column = ToLower(Trim(column));
  Require(std::ranges::find_first_of(columns, kFileColumns) != columns.end(),
          "{}: found the header {}, expected a column called file_name, path or audio_filepath",
          records[0].position, Quoted(Join(columns, ",")));
  std::vector<Row> rows;
  for (Record& record : std::span(records).subspan(1)) {
    while (record.fields.size() > columns.size() && record.fields.back().empty())
      record.fields.pop_back();
    if (record.fields.size() > columns.size()) {
      problems.AddError(fmt::format(
          "{}: found {} cells, expected {} as in the header; a cell with a comma needs quotes",
          record.position, record.fields.size(), columns.size()));
      continue;
    }
    Row& row = rows.emplace_back(record.position);
    for (size_t column = 0; column < record.fields.size(); ++column)
      row.cells.emplace(columns[column], record.fields[column]);
  }
  return rows;
}

/// It must exist, so that a manifest's cell is never taken for a command.
fs::path AudioFileOf(const std::string& name, const fs::path& folder) {
  for (const fs::path& path : {folder / name, folder / "clips" / name, fs::absolute(name)}) {
    if (std::error_code error; fs::is_regular_file(path, error)) return NormalPath(path);
  }
  throw Error("there is no file {}", Quoted(name));
}

Item ItemOf(const Row& row, const fs::path& folder, const fs::path& root, Targets targets) {
  const std::string* name = row.Find(kFileColumns);
  Require(name != nullptr && !name->empty(), "found no audio_filepath, file_name or path");
  const fs::path path = AudioFileOf(*name, folder);
  Item item{KeyOfPath(path, root), path, row.position};
  const std::string* duration = row.Find({"duration"});
  const bool has_duration = duration != nullptr && !duration->empty();
  if (const std::string* offset = row.Find({"offset"}); offset != nullptr && !offset->empty()) {
    item.start = ParseSeconds(*offset);
    if (has_duration) item.end = item.start + ParseSeconds(*duration);
    Require(item.start >= 0 && (item.end > item.start || !has_duration),
            "found a segment from {} to {} s, expected a start from 0 and a later end", item.start,
            item.end);
    item.key += fmt::format("-{:08.0f}", 1000 * item.start);
  } else if (has_duration && row.Find(kNemoColumns) != nullptr) {
    // NeMo reads only this much, unless it is 0. In other tables a duration describes the file.
    const double seconds = ParseSeconds(*duration);
    item.end_is_limit = seconds > 0;
    if (seconds > 0) item.end = seconds;
  }
  const std::string* label =
      targets == Targets::kTranscripts ? row.Find(kTextColumns) : row.Find({"label"});
  if (label != nullptr)
    item.label = {"", targets == Targets::kTranscripts ? *label : Join(Split(*label), "_"),
                  row.position};
  if (const std::string* speaker = row.Find({"speaker", "speaker_id", "client_id"}))
    item.speaker = *speaker;
  return item;
}

/// NeMo's manifests for classifiers give each row a label, and one stand-in such as "_" as its
/// text.
bool HasOnlyLabels(const std::vector<Row>& rows) {
  return std::ranges::all_of(rows, [](const Row& row) {
    const std::string* text = row.Find(kTextColumns);
    return row.Find({"label"}) != nullptr && (text == nullptr || DropPunctuation(*text).empty());
  });
}

}  // namespace

ItemList ListManifest(const fs::path& file, const fs::path& root, const ListingOptions& options,
                      DataProblems& problems) {
  const bool is_json = ToLower(file.extension().native()).starts_with(".json");
  const std::vector<Row> rows = is_json ? ReadJsonLines(file, problems) : ReadTable(file, problems);
  const auto has = [&](auto columns) {
    return std::ranges::any_of(rows, [&](const Row& row) { return row.Find(columns) != nullptr; });
  };
  ItemList list{has(std::span<const std::string_view>(kNemoColumns)) ? "a NeMo manifest"
                : has(Names{"file_name"})                            ? "a Hugging Face audiofolder"
                                                                     : "Common Voice's layout"};
  const bool has_text = has(std::span<const std::string_view>(kTextColumns));
  list.targets = options.wanted.value_or(
      has_text && !HasOnlyLabels(rows) ? Targets::kTranscripts : Targets::kUtteranceLabels);
  list.targets_name = file;
  if (options.needs_targets && !rows.empty()) {
    std::vector<std::string> columns;
    for (const auto& [column, cell] : rows[0].cells) columns.push_back(column);
    Require(list.targets == Targets::kTranscripts
                ? has_text
                : list.targets == Targets::kUtteranceLabels && has(Names{"label"}),
            "{}: found the columns {}, expected transcription, text or sentence for transcripts, "
            "or label for labels",
            file.native(), Quoted(Join(columns, ", ")));
  }
  if (rows.empty()) problems.AddError(file.native() + " lists no utterances");
  for (const Row& row : rows) {
    problems.Try([&] {
      list.items.push_back(AtPosition(
          row.position, [&] { return ItemOf(row, file.parent_path(), root, list.targets); }));
    });
  }
  return list;
}

}  // namespace linnet
