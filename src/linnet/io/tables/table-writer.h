#pragma once

#include <optional>
#include <string>

#include "linnet/base/function-ref.h"
#include "linnet/io/keyed-lines.h"
#include "linnet/io/tables/table-values.h"

namespace linnet {

/// Writes an archive, an archive with its script, or the files that a script lists. Pipes get each
/// entry at once; files get their names in Close.
class TableWriter {
 public:
  explicit TableWriter(std::string_view wspecifier);

  template <typename T>
  void Write(const std::string& key, const T& value) {
    WriteEntry(key, [&](Output& output) { WriteValue(output, table_.binary, value); });
  }
  void Close();

 private:
  void WriteEntry(const std::string& key, FunctionRef<void(Output&)> write);

  TableName table_;
  std::optional<Output> archive_;
  std::optional<Output> script_;
  std::vector<KeyedLine> destinations_;
};

}  // namespace linnet
