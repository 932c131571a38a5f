// Starting a program that cannot outlive this process.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

namespace joist::internal {

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int number) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor();

  int number() const { return number_; }  // Negative if there is none.

 private:
  int number_ = -1;
};

struct Pipe {
  FileDescriptor reader;
  FileDescriptor writer;
};

// An environment variable of this process, or `otherwise` if it is unset or empty.
std::string Variable(const std::string& name, const std::string& otherwise = "");

struct Command {
  std::vector<std::string> arguments;  // The first is the program, a path or a name on the PATH.
  std::map<std::string, std::string> variables;  // Set on top of this process's own.
};

// The leader of a new process group, which the caller must reap.
struct Spawned {
  pid_t pid = 0;
  FileDescriptor output;  // These two do not block.
  FileDescriptor errors;

  // When this closes, as it does however this process ends, the kernel kills the whole group.
  Pipe lifeline;
};

// The program inherits no descriptor, blocked signal or ignored signal. It is killed when the
// calling thread ends.
absl::StatusOr<Spawned> Spawn(const Command& command);

// Replaces this process with the program. Returns only a failure.
absl::Status Execute(const Command& command);

}  // namespace joist::internal
