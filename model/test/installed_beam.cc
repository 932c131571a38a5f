#include "installed_beam.h"

#include <array>
#include <cstdio>
#include <cstdlib>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "catch.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

std::string QuoteForShell(const std::string& word) {
  return Format("'{}'", absl::StrReplaceAll(word, {{"'", "'\\''"}}));
}

std::string ReadDefinition(const std::string& name) {
  const char* const chosen = std::getenv("JOIST_PYTHON");
  const std::string python = chosen != nullptr ? chosen : JOIST_DEFAULT_PYTHON;
  const std::string command =
      Format("{} {} {}", QuoteForShell(python), QuoteForShell(JOIST_BEAM_SCRIPT), name);
  std::FILE* const pipe = popen(command.c_str(), "r");
  REQUIRE(pipe != nullptr);

  std::string output;
  std::array<char, 4096> buffer{};
  while (std::feof(pipe) == 0 && std::ferror(pipe) == 0) {
    output.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), pipe));
  }
  if (pclose(pipe) != 0) {
    FAIL(
        Format("could not read apache-beam with {}. Run scripts/test, or set JOIST_PYTHON to an "
               "interpreter that has the package.",
               python));
  }
  return output;
}

}  // namespace

std::string InstalledCoderVectors() { return ReadDefinition("coder_vectors"); }

std::string InstalledDescriptors() { return ReadDefinition("descriptors"); }

std::string InstalledExampleRow(const std::string& schema) {
  return ReadDefinition("example_row " + absl::BytesToHexString(schema));
}

}  // namespace joist::internal
