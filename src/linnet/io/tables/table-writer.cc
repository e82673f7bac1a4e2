#include "linnet/io/tables/table-writer.h"

#include <filesystem>

#include "linnet/base/text.h"
#include "linnet/io/reader.h"

namespace linnet {

namespace fs = std::filesystem;

TableWriter::TableWriter(std::string_view wspecifier) : table_(TableName::ForWriting(wspecifier)) {
  if (!table_.has_archive) {
    destinations_ = ReadKeyedLines(table_.script);
    return;
  }
  if (table_.has_script && FileName::ForWriting(table_.archive).kind == FileName::Kind::kFile) {
    const auto place = [](const std::string& name) {
      return fs::weakly_canonical(fs::absolute(name));
    };
    const bool is_device = fs::exists(table_.archive) && !fs::is_regular_file(table_.archive);
    Require(is_device || FileName::ForWriting(table_.script).kind != FileName::Kind::kFile ||
                place(table_.archive) != place(table_.script),
            "found '{}', expected an archive and a script that are two files", wspecifier);
  }
  archive_.emplace(table_.archive);
  if (table_.has_script) script_.emplace(table_.script);
}

void TableWriter::WriteEntry(const std::string& key, FunctionRef<void(Output&)> write) {
  if (key.empty() || key.find_first_of(kWhiteSpace) != std::string::npos) {
    throw Error("found the key {}, expected one word", Quoted(key));
  }
  Require(key.size() <= kLongestToken, "found the key {}, expected at most {} bytes", Quoted(key),
          kLongestToken);
  if (archive_) {
    archive_->Write(key + " ");
    const int64_t offset = archive_->Offset();
    write(*archive_);
    archive_->Flush();
    if (script_) {
      script_->Write(fmt::format("{} {}:{}\n", key, table_.archive, offset));
      script_->Flush();
    }
  } else if (const KeyedLine* line = FindLine(destinations_, key)) {
    AtPosition(line->position, [&] {
      Require(!line->rest.empty(), "found only a key, expected a key, a space and a file name");
      Output output(line->rest);
      write(output);
      output.Close();
    });
  } else {
    Require(table_.permissive, "{} names no file for the key '{}'; 'scp,p:' would drop it",
            table_.script, key);
  }
}

void TableWriter::Close() {
  // A new archive beside the old script would be read at the wrong offsets.
  if (script_) script_->Complete();
  if (archive_) archive_->Close();
  if (script_) script_->Close();
}

}  // namespace linnet
