#include "linnet/app/program.h"

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "linnet/app/arguments.h"
#include "linnet/app/model-trial.h"
#include "linnet/base/error.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/base/thread-pool.h"
#include "linnet/io/output.h"
#include "linnet/io/pipes.h"
#include "linnet/matrix/backend.h"
#include "linnet/matrix/profile.h"
#include "linnet/train/ranks.h"

namespace linnet {
namespace {

constexpr int kErrorStatus = 255;

/// As Kaldi quotes it: only where a shell would need it.
std::string ShellQuoted(const std::string& word) {
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("[]~#^_-+=:.,/").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

/// Turns a closed pipe and a file size limit into failed writes. Unlike SIG_IGN, a handler is not
/// inherited by the commands in pipes.
void SurviveWriteSignals() {
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, [](int /*number*/) {});
}

}  // namespace

void Program::AddNumThreads(int default_count) {
  num_threads_ = default_count;
  Add("num-threads", &num_threads_, "Threads to compute with; 0 is one for each core",
      kNotNegative);
}

void Program::AddUseGpu(std::string_view default_choice) {
  use_gpu_ = default_choice;
  AddChoice("use-gpu", &use_gpu_, {"yes", "no", "optional", "wait"}, "Whether to run on a GPU");
}

void Program::AddPrecision(bool trains) {
  std::vector<std::string> names(kPrecisionNames.begin(), kPrecisionNames.end());
  if (trains) std::erase(names, NameOf(Precision::kInt8));
  AddChoice("precision", &precision_, names, "Precision of the matrix products");
}

Precision Program::GetPrecision() const { return ParsePrecision(precision_); }

int Program::Run(int argc, char** argv, int fewest, int most,
                 FunctionRef<void(const Arguments&)> job) {
  SetProgramName(manual_.name);
  SurviveWriteSignals();
  Add("verbose", &verbose_, "How much to log; 2, or 1 on a GPU, adds the time of each operation");
  Add("print-args", &print_args_, "Echo the command line");
  Add("allow-pipes", &allow_pipes_,
      allow_pipes_ ? "Run the commands that file names, scripts and prototypes hold"
                   : "Run the commands that scripts and prototypes hold; those typed as arguments "
                     "run unless this is set to false");
  Add("version", &version_, "Print the version");
  Add("help", &help_, "Print this text");
  const auto report = [this](const char* message) {
    std::fprintf(stderr, "ERROR (%s) %s\n", ProgramName().c_str(), message);
    status_ = kErrorStatus;
  };
  try {
    ParseAndRun({argv, argv + argc}, fewest, most, job);
  } catch (const WrongArgumentCount&) {
    std::fputs(Usage().c_str(), stderr);
    status_ = 1;
  } catch (const std::bad_alloc&) {
    report("out of memory");
  } catch (const std::exception& error) {
    report(error.what());
  }
  return status_;
}

void Program::ParseAndRun(const Arguments& words, int fewest, int most,
                          FunctionRef<void(const Arguments&)> job) {
  const Arguments arguments = Parse(std::span(words).subspan(1));
  if (help_) {
    std::fputs(Usage().c_str(), stderr);
    return;
  }
  if (version_) {
    PrintToStandardOutput(fmt::format("{} (Linnet) {}\n", manual_.name, Version()));
    return;
  }
  if (print_args_) {
    Arguments quoted(words.size());
    std::ranges::transform(words, quoted.begin(), ShellQuoted);
    std::fprintf(stderr, "%s \n", Join(quoted, " ").c_str());
  }
  if (is_own_) RefuseLateOptions(words, arguments);
  if (std::ssize(arguments) < fewest || std::ssize(arguments) > most) throw WrongArgumentCount();
  SetVerbosity(verbose_);
  SetAllowPipes(allow_pipes_);
  if (!WasGiven("allow-pipes")) AllowTypedCommands(words);
  RefuseReplacedInputs(manual_.arguments, arguments);
  const int cores = TakeShareOfCores();
  SetNumThreads(num_threads_ != kAllCores ? num_threads_ : cores);
  if (!may_fall_back_ && use_gpu_ != "no") WithContext("no usable GPU", Device::Gpu);
  SetGpuIsOptional(use_gpu_ == "optional" && may_fall_back_);
  const Device device = Device::Select(use_gpu_);
  Device::SetDefault(WithContext("--precision", [&] { return device.At(GetPrecision()); }));
  SetMemoryAdvice(WayToSaveMemory());
  const bool profile = Knows("use-gpu") && verbose_ >= (device.IsGpu() ? 1 : 2);
  SetProfiling(!profile        ? Profiling::kOff
               : verbose_ == 1 ? Profiling::kSampled
                               : Profiling::kExact);
  job(arguments);
  if (profile)
    LINNET_LOG("{} of each operation on {}:\n{}", verbose_ == 1 ? "Estimated time" : "Time",
               Device::Default().Name(), ProfileReport());
}

std::string Program::WayToSaveMemory() const {
  for (const char* option : {"minibatch-size", "num-streams", "batch-size", "max-frames"}) {
    if (Knows(option)) return fmt::format("lower --{}", option);
  }
  return "cut the longest utterances, or give --use-gpu=no";
}

std::string Program::Usage() const {
  return fmt::format("\n{1}\n\nUsage:   {0} [options] {2}\nExample: {0} {3}\n\nOptions:\n{4}\n",
                     manual_.name, manual_.summary, manual_.arguments, manual_.example, Help());
}

}  // namespace linnet
