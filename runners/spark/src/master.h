// The master of a standalone Spark cluster.
#pragma once

#include <string>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

namespace joist::internal {

// Accepts spark://HOST:PORT, with any standby masters after commas.
absl::Status CheckSparkMaster(const std::string& url);

// This machine's address on the way to the first of those masters that takes a connection. That is
// where the cluster's executors can reach a driver. Waits up to 5 s for each of their addresses.
absl::StatusOr<std::string> OwnAddressTowards(const std::string& url);

}  // namespace joist::internal
