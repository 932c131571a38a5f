// Beam's own container images, whose names say what an SDK's harness needs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "beam/runner_api.pb.h"
#include "joist/model/protos.h"

namespace joist::internal {

// In a ProvisionInfo's metadata: the name of the SDK's own image, whatever the environment.
inline constexpr const char* kSdkImageKey = "joist:sdk_image";

enum class SdkLanguage : uint8_t { kPython, kJava, kGo };

// An empty version means any.
struct SdkImage {
  SdkLanguage language = SdkLanguage::kPython;
  std::string language_version;  // "3.11" or "17".
  std::string beam_version;
};

// Reads a name such as "apache/beam_python3.11_sdk:2.78.0". Nothing for anybody else's image.
std::optional<SdkImage> ParseSdkImage(const std::string& name);

// The image of an environment that has a DockerPayload. Empty if that is malformed.
std::string ImageOf(const pipeline_pb::Environment& environment);

// The image that the SDK declares as its own, in an environment of any kind. Empty if none.
std::string BaseImageOf(const pipeline_pb::Environment& environment);

}  // namespace joist::internal
