#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "linnet/base/function-ref.h"
#include "linnet/io/keyed-lines.h"
#include "linnet/io/tables/table-values.h"

namespace linnet {

using ValueCallback = FunctionRef<void(ValueSource&)>;

/// Opens what the lines of a script name. An archive stays open from one offset to the next.
class ScriptOpener {
 public:
  /// A failure is an error, or under `permissive` a warning and false.
  bool Read(const KeyedLine& line, ValueCallback read, bool permissive = false);

 private:
  std::unique_ptr<Input> input_;
};

/// Walks through an archive or a script, whatever its kind of value.
class TableCursor {
 public:
  explicit TableCursor(const TableName& table);

  bool Next(ValueCallback read);
  const std::string& Key() const { return key_; }
  bool MoreHasArrived() { return input_.MoreHasArrived(); }
  /// The table and the current key, for messages.
  std::string Where() const;

 private:
  bool NextInArchive(ValueCallback read);

  TableName table_;
  Input input_;
  ScriptOpener opener_;
  std::string key_;
  bool damaged_ = false;
};

/// Reads a table in its own order.
template <typename T>
class TableReader {
 public:
  explicit TableReader(std::string_view rspecifier) : cursor_(TableName::ForReading(rspecifier)) {}

  /// Reads an entry; false at the end.
  bool Next() {
    return cursor_.Next([this](ValueSource& source) { ReadValue(source, value_); });
  }
  const std::string& Key() const { return cursor_.Key(); }
  T& Value() { return value_; }
  std::string Where() const { return cursor_.Where(); }
  /// False if Next would wait for a pipe that has gone quiet.
  bool MoreHasArrived() { return cursor_.MoreHasArrived(); }

 private:
  TableCursor cursor_;
  T value_{};
};

/// Finds a table's values by key. An archive is read forward and remembered, so it may be a pipe.
template <typename T>
class TableLookup {
 public:
  explicit TableLookup(std::string_view rspecifier) : table_(TableName::ForReading(rspecifier)) {
    if (table_.has_script) {
      script_ = ReadKeyedLines(table_.script);
    } else {
      archive_.emplace(table_);
    }
  }

  /// Null if the key is absent. The value lasts until the next call.
  const T* Find(const std::string& key) {
    if (!archive_) {
      const KeyedLine* line = FindLine(script_, key);
      return line != nullptr && ReadListed(*line) ? &value_ : nullptr;
    }
    auto& archive = *archive_;
    Forget(key);
    while (!seen_.contains(key) && !(table_.sorted && archive.Key() > key) && ReadAhead(archive)) {
    }
    const auto found = seen_.find(key);
    return found != seen_.end() ? &found->second : nullptr;
  }

  /// Some value that passes the test, or null. It lasts until the next call.
  const T* FindAny(FunctionRef<bool(const T&)> passes) {
    for (const KeyedLine& line : script_) {
      if (ReadListed(line) && passes(value_)) return &value_;
    }
    for (const auto& [key, value] : seen_) {
      if (passes(value)) return &value;
    }
    if (!archive_) return nullptr;
    for (TableCursor& archive = *archive_; ReadAhead(archive);) {
      const auto latest = seen_.find(archive.Key());
      if (latest != seen_.end() && passes(latest->second)) return &latest->second;
    }
    return nullptr;
  }

  /// The table and a key, for messages.
  std::string Where(std::string_view key) const {
    return fmt::format("{}: utterance '{}'", Name(), key);
  }
  const std::string& Name() const { return table_.has_script ? table_.script : table_.archive; }

 private:
  bool ReadListed(const KeyedLine& line) {
    return opener_.Read(
        line, [this](ValueSource& source) { ReadValue(source, value_); }, table_.permissive);
  }

  /// Remembers the archive's next entry, unless it cannot be asked for any more. False at the end.
  bool ReadAhead(TableCursor& archive) {
    const std::string previous = archive.Key();
    if (!archive.Next([this](ValueSource& source) { ReadValue(source, value_); })) return false;
    const std::string& next = archive.Key();
    Require(!table_.sorted || previous < next,
            "{}: it follows '{}', but the option 's' promises sorted keys", archive.Where(),
            previous);
    if (table_.called_sorted && next < last_asked_) return true;
    Require(seen_.emplace(next, std::move(value_)).second, "{}: the key comes twice",
            archive.Where());
    return true;
  }

  /// Frees what the options promise will not be asked for again.
  void Forget(const std::string& key) {
    if (table_.called_sorted) {
      Require(last_asked_ <= key,
              "{}: it is asked for after '{}', but the option 'cs' promises sorted requests",
              Where(key), last_asked_);
      seen_.erase(seen_.begin(), seen_.lower_bound(key));
    }
    if (table_.once && key != last_asked_) seen_.erase(last_asked_);
    last_asked_ = key;
  }

  TableName table_;
  std::vector<KeyedLine> script_;
  ScriptOpener opener_;
  std::optional<TableCursor> archive_;
  std::map<std::string, T> seen_;
  std::string last_asked_;
  T value_{};
};

}  // namespace linnet
