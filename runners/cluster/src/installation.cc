#include "joist/cluster/installation.h"

#include <optional>
#include <vector>

#include <absl/strings/str_split.h>

#include "joist/fnapi/spawn.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> SearchPath() {
  return absl::StrSplit(Variable("PATH"), ':', absl::SkipEmpty());
}

std::optional<fs::path> FindInstalled(const fs::path& relative) {
  std::error_code ignored;
  std::vector<fs::path> roots = {
      Variable("JOIST_HOME"),
      fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path()};
  for (const std::string& directory : SearchPath()) roots.push_back(fs::path(directory) / "..");
  for (const fs::path& root : roots) {
    if (!root.empty() && fs::exists(root / relative, ignored)) return fs::absolute(root / relative);
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<fs::path> FindWorkerProgram() {
  if (const auto found = FindInstalled("bin/joist-worker")) return *found;
  return absl::FailedPreconditionError(
      "A job on a cluster needs the program joist-worker. Build the target joist_worker, and put "
      "its directory on the PATH, or set JOIST_HOME to the directory that holds bin/joist-worker.");
}

absl::StatusOr<fs::path> FindAdapterJar(const std::string& engine) {
  if (const auto found = FindInstalled(Format("lib/joist/joist-{}.jar", engine))) return *found;
  return absl::FailedPreconditionError(
      Format("--engine {0} needs lib/joist/joist-{0}.jar, beside Joist's bin/ or under JOIST_HOME. "
             "To build it, install Maven and a JDK, and run scripts/setup.d/{0} in Joist's source.",
             engine));
}

absl::StatusOr<fs::path> FindDistribution(const std::string& engine, const std::string& home,
                                          const std::string& jars) {
  const fs::path named = Variable(home);
  if (std::error_code ignored; !named.empty() && fs::is_directory(named / jars, ignored)) {
    return fs::absolute(named / jars);
  }
  if (!named.empty()) {
    return absl::FailedPreconditionError(
        Format("{} is {}, which has no {}/. Set it to the "
               "directory of a distribution of {}.",
               home, named.string(), jars, engine));
  }
  if (const auto found = FindInstalled(fs::path(engine) / jars)) return *found;
  return absl::FailedPreconditionError(
      Format("No distribution of {0} is installed. Unpack one and set {1} to its directory, or run "
             "scripts/setup.d/{0} in Joist's source, which installs one.",
             engine, home));
}

absl::StatusOr<fs::path> FindJava() {
  std::vector<std::string> directories = SearchPath();
  if (const std::string home = Variable("JAVA_HOME"); !home.empty()) {
    directories.insert(directories.begin(), home + "/bin");
  }
  for (const fs::path directory : directories) {
    if (std::error_code ignored; fs::exists(directory / "java", ignored)) return directory / "java";
  }
  return absl::FailedPreconditionError(
      "This engine needs Java 17 or later. Install it, for instance with `apt-get install "
      "openjdk-17-jre-headless`, or set JAVA_HOME.");
}

}  // namespace joist::internal
