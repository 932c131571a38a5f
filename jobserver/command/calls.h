// What the subcommands that call a job server share.
#pragma once

#include <chrono>
#include <string>

#include <absl/status/status.h>

#include "joist/model/format.h"
#include "joist/model/rpc.h"

namespace joist::internal {

inline constexpr std::chrono::seconds kCallTimeout{30};

// The server's own refusals need no more words.
inline absl::Status CallFailure(const grpc::Status& status, const std::string& endpoint) {
  const grpc::StatusCode code = status.error_code();
  if (status.ok() || code == grpc::StatusCode::NOT_FOUND ||
      code == grpc::StatusCode::FAILED_PRECONDITION) {
    return FromGrpcStatus(status);
  }
  return absl::UnavailableError(
      Format("Cannot reach a job server at {} ({}). Check --job_endpoint.", endpoint,
             status.error_message()));
}

}  // namespace joist::internal
