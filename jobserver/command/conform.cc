// `joist conform` is a program of its own, since it is built on the C++ SDK.

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <vector>

#include "commands.h"
#include "joist/model/format.h"

namespace joist::internal {

absl::Status RunConform(std::vector<std::string> arguments) {
  constexpr const char* kProgram = "joist-conform";
  std::error_code error;
  const std::filesystem::path beside =
      std::filesystem::read_symlink("/proc/self/exe", error).replace_filename(kProgram);
  arguments.insert(arguments.begin(), exists(beside, error) ? beside.string() : kProgram);

  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  execvp(argv.front(), argv.data());
  return absl::NotFoundError(
      Format("Cannot run {}: {}. Build the target joist_conform, and keep it beside joist or on "
             "the PATH.",
             arguments.front(), std::strerror(errno)));
}

}  // namespace joist::internal
