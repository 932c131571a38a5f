// All that the SDK knows of the job server that can run inside a program.
#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "joist/options.h"

namespace joist::internal {

struct EmbeddedServer {
  std::string endpoint;
  std::shared_ptr<void> owner;  // The server stops with it.
  std::string token;
};

// Null unless the program links joist::joist. A token keeps out the machine's other users.
[[gnu::weak]] absl::StatusOr<EmbeddedServer> StartEmbeddedServer(const PipelineOptions& options,
                                                                 bool needs_token);

}  // namespace joist::internal
