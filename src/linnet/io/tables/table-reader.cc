#include "linnet/io/tables/table-reader.h"

#include <filesystem>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/io/audio-signature.h"
#include "linnet/io/reader.h"

namespace linnet {
namespace {

using namespace std::string_view_literals;

std::string Utterance(std::string_view key) { return fmt::format("utterance '{}'", key); }

}  // namespace

bool ScriptOpener::Read(const KeyedLine& line, ValueCallback read, bool permissive) {
  std::string_view name = line.rest;
  std::string_view range;
  // A file that exists is read as one. Without its brackets, its name might be a command.
  std::error_code ignored;
  const size_t bracket = name.rfind('[');
  if (name.ends_with(']') && bracket != std::string_view::npos &&
      !std::filesystem::exists(name, ignored)) {
    range = name.substr(bracket + 1, name.size() - bracket - 2);
    name = name.substr(0, bracket);
  }
  try {
    Require(!name.empty(), "found only a key, expected a key, a space and a file name");
    if (!input_ || !input_->TrySeek(FileName::ForReading(name)))
      input_ = std::make_unique<Input>(name);
    ValueSource source{*input_, !input_->StartedAtOffset(), range};
    read(source);
    Require(source.range.empty(), "found the range [{}], but this kind of value takes none", range);
    input_->Finish();
    return true;
  } catch (const Error& error) {
    input_.reset();
    if (!permissive) throw Error("{}: {}: {}", line.position, Utterance(line.key), error.what());
    LINNET_WARN("{}: skipping {}: {}", line.position, Utterance(line.key), error.what());
    return false;
  }
}

TableCursor::TableCursor(const TableName& table)
    : table_(table), input_(table.has_script ? table.script : table.archive) {}

bool TableCursor::Next(ValueCallback read) {
  if (table_.has_script) {
    while (const auto line = ReadKeyedLine(input_)) {
      key_ = line->key;
      if (opener_.Read(*line, read, table_.permissive)) return true;
    }
    return false;
  }
  try {
    return !damaged_ && NextInArchive(read);
  } catch (Error& error) {
    error.Locate(input_.Position());
    if (!table_.permissive) throw;
    LINNET_WARN("Ignoring the rest of a damaged archive: {}", error.what());
    damaged_ = true;
    return false;
  }
}

bool TableCursor::NextInArchive(ValueCallback read) {
  while (IsSpace(input_.Peek())) input_.Get();
  Require(!input_.StartsWith("\0B"sv), "found a binary file without keys, expected an archive");
  RefuseAudio(input_, "an archive");
  Reader reader(input_);
  if (reader.AtEnd()) return false;
  key_ = reader.ReadWord("a key");
  if (input_.Peek() == ' ' || input_.Peek() == '\t') input_.Skip(1);
  // Some values may be empty lines, which a cut would pass for.
  Require(input_.Peek() != Input::kEnd, "the data ends early, after the key {}", Quoted(key_));
  ValueSource source{input_, /*alone=*/false, {}};
  WithContext(Utterance(key_), [&] { read(source); });
  return true;
}

std::string TableCursor::Where() const {
  return fmt::format("{}: {}", input_.Name(), Utterance(key_));
}

}  // namespace linnet
