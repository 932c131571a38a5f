// Takes the place of the C library's fsync and rename. With $CALL_TRACE set, each call that
// succeeds is appended to that file, so that a test can tell what a loss of power would leave.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

void Note(const std::string& call) {
  if (const char* const trace = std::getenv("CALL_TRACE")) {
    std::ofstream(trace, std::ios::app) << call + "\n";
  }
}

}  // namespace

extern "C" int fsync(int descriptor) {
  if (syscall(SYS_fsync, descriptor) != 0) return -1;
  std::error_code ignored;
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  Note("fsync " + std::filesystem::read_symlink(link, ignored).string());
  return 0;
}

extern "C" int rename(const char* from, const char* to) noexcept {
  if (renameat(AT_FDCWD, from, AT_FDCWD, to) != 0) return -1;
  Note(std::string("rename ") + from + " " + to);
  return 0;
}
