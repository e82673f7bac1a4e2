#include "linnet/io/table-writer.h"

#include "linnet/base/text.h"

namespace linnet {

TableWriter::TableWriter(std::string_view wspecifier) : table_(TableName::ForWriting(wspecifier)) {
  if (!table_.has_archive) {
    destinations_ = ReadKeyedLines(table_.script);
    return;
  }
  archive_.emplace(table_.archive);
  if (table_.has_script) script_.emplace(table_.script);
}

void TableWriter::WriteEntry(const std::string& key, FunctionRef<void(Output&)> write) {
  if (key.empty() || key.find_first_of(kWhiteSpace) != std::string::npos) {
    throw Error("found the key {}, expected one word", Quoted(key));
  }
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
