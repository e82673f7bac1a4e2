#pragma once

#include <limits>
#include <string>
#include <vector>

#include "linnet/base/function-ref.h"
#include "linnet/base/options.h"
#include "linnet/matrix/precision.h"

namespace linnet {

/// What every program shares: Kaldi's standard options, its exit statuses, and the one place where
/// errors are printed.
class Program : public Options {
 public:
  using Arguments = std::vector<std::string>;
  static constexpr int kUnlimited = std::numeric_limits<int>::max();
  /// As a number of threads. Ranks on one machine share its cores.
  static constexpr int kAllCores = 0;

  struct Manual {
    std::string_view name;
    std::string_view summary;
    std::string_view arguments;
    std::string_view example;  // Without the program's name.
  };

  /// Thrown by a job whose options change how many arguments it takes.
  struct WrongArgumentCount {};

  explicit Program(const Manual& manual) : manual_(manual) {}

  /// Adds --num-threads and --use-gpu, which take effect before the job starts.
  void AddNumThreads(int default_count);
  void AddUseGpu(std::string_view default_choice);
  /// Adds --precision. Gradients do not survive int8, so a program that `trains` refuses it.
  void AddPrecision(bool trains);
  Precision GetPrecision() const;
  /// For a program whose figures would mislead if they came from the wrong device.
  void ForbidCpuFallback() { may_fall_back_ = false; }
  void SetDefaultVerbosity(int level) { verbose_ = level; }
  /// For a program that Kaldi lacks. It does not echo its command line, refuses an option after the
  /// other arguments, and by default runs no commands but those that are typed as its arguments.
  void UseOwnConventions() {
    is_own_ = true;
    print_args_ = false;
    allow_pipes_ = false;
  }
  /// After that, for one that stands in for a program of Kaldi's in its scripts.
  void AllowPipesByDefault() { allow_pipes_ = true; }

  /// Returns the exit status: 0, 1 for a wrong number of arguments, 255 for an error, or the one
  /// that the job has set.
  int Run(int argc, char** argv, int fewest, int most, FunctionRef<void(const Arguments&)> job);
  void SetExitStatus(int status) { status_ = status; }

 private:
  void ParseAndRun(const Arguments& words, int fewest, int most,
                   FunctionRef<void(const Arguments&)> job);
  std::string WayToSaveMemory() const;
  std::string Usage() const;

  Manual manual_;
  bool is_own_ = false;
  int verbose_ = 0;
  bool print_args_ = true;
  bool allow_pipes_ = true;
  bool help_ = false;
  bool version_ = false;
  int num_threads_ = 1;
  std::string use_gpu_ = "no";
  std::string precision_ = "fp32";
  bool may_fall_back_ = true;
  int status_ = 0;
};

}  // namespace linnet
