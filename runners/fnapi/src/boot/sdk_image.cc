#include "boot/sdk_image.h"

#include <array>
#include <utility>
#include <vector>

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace joist::internal {
namespace {

constexpr std::array<std::pair<const char*, SdkLanguage>, 3> kRepositories = {{
    {"apache/beam_python", SdkLanguage::kPython},
    {"apache/beam_java", SdkLanguage::kJava},
    {"apache/beam_go", SdkLanguage::kGo},
}};

}  // namespace

std::optional<SdkImage> ParseSdkImage(const std::string& name) {
  for (const auto& [prefix, language] : kRepositories) {
    absl::string_view rest = name;
    if (!absl::ConsumePrefix(&rest, prefix)) continue;
    const std::vector<std::string> versions = absl::StrSplit(rest, "_sdk:");
    if (versions.size() != 2 || versions[0].find_first_not_of("0123456789.") != std::string::npos) {
      return std::nullopt;
    }
    return SdkImage{language, versions[0], versions[1] == "latest" ? "" : versions[1]};
  }
  return std::nullopt;
}

std::string ImageOf(const pipeline_pb::Environment& environment) {
  pipeline_pb::DockerPayload payload;
  return payload.ParseFromString(environment.payload()) ? payload.container_image() : "";
}

std::string BaseImageOf(const pipeline_pb::Environment& environment) {
  for (absl::string_view capability : environment.capabilities()) {
    if (!absl::ConsumePrefix(&capability, "beam:version:sdk_base:")) continue;
    return std::string(absl::StripPrefix(capability, "go:"));
  }
  return "";
}

}  // namespace joist::internal
