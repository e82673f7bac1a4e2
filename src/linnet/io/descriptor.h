#pragma once

#include <cstdio>
#include <string>

namespace linnet {

/// An open file, or a pipe to a shell command. Standard input and output are never closed.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { Release(); }

  void Adopt(int number);
  /// `mode` is "r" or "w".
  void StartCommand(const std::string& command, const char* mode);

  int Number() const { return number_; }
  bool IsCommand() const { return pipe_ != nullptr; }
  /// Waits for a command, and throws if it failed. Returns false if a file could not be closed.
  bool Close();

 private:
  int Release() noexcept;

  int number_ = -1;
  std::FILE* pipe_ = nullptr;
  std::string command_;
};

}  // namespace linnet
