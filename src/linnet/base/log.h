#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace linnet {

void SetProgramName(std::string_view name);
const std::string& ProgramName();
std::string_view Version();

void SetVerbosity(int level);
int Verbosity();

/// Writes a line to standard error. Its prefix is two fields, because Kaldi's scripts cut by field.
void WriteLog(std::string_view kind, const char* function, const char* file, int line,
              std::string_view message);

}  // namespace linnet

#define LINNET_WRITE_LOG(kind, ...) \
  ::linnet::WriteLog(kind, __func__, __FILE_NAME__, __LINE__, fmt::format(__VA_ARGS__))
#define LINNET_LOG(...) LINNET_WRITE_LOG("LOG", __VA_ARGS__)
#define LINNET_WARN(...) LINNET_WRITE_LOG("WARNING", __VA_ARGS__)
#define LINNET_VLOG(level, ...) \
  (::linnet::Verbosity() >= (level) ? LINNET_WRITE_LOG("VLOG[" #level "]", __VA_ARGS__) : void())
