#include "linnet/base/log.h"

#include <cstdio>

#include "linnet/base/progress-bar.h"

namespace linnet {
namespace {

std::string program_name = "linnet";
int verbosity = 0;

}  // namespace

void SetProgramName(std::string_view name) { program_name = name; }
const std::string& ProgramName() { return program_name; }
std::string_view Version() { return LINNET_VERSION; }

void SetVerbosity(int level) { verbosity = level; }
int Verbosity() { return verbosity; }

void WriteLog(std::string_view kind, const char* function, const char* file, int line,
              std::string_view message) {
  // Scripts cut the prefix at its second closing parenthesis.
  const bool in_lambda = std::string_view(function) == "operator()";
  const std::string text = fmt::format("{} ({}[{}]:{}():{}:{}) {}\n", kind, program_name, Version(),
                                       in_lambda ? "lambda" : function, file, line, message);
  ProgressBar::Erase();
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace linnet
