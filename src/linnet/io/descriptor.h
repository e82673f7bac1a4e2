#pragma once

#include <string>

namespace linnet {

/// Lets this very command run although pipes are not allowed. Call it before any thread starts.
void AllowTypedCommand(const std::string& command);

/// An open file, or a pipe to a shell command. Standard input and output are never closed.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { Release(); }

  void Adopt(int number);
  void StartCommand(const std::string& command, bool reading);

  int Number() const { return number_; }
  bool IsCommand() const { return process_ >= 0; }
  /// After a read or a write has failed: whether to try it again. One that would have blocked is
  /// waited for. `event` is poll's.
  bool ShouldRetry(int event) const;
  /// Waits for a command, and throws if it failed. Returns false if a file could not be closed.
  bool Close();

 private:
  int Release() noexcept;

  int number_ = -1;
  int process_ = -1;
  std::string command_;
};

}  // namespace linnet
