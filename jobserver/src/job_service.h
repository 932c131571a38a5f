// Beam's Job API.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <grpcpp/impl/service_type.h>

#include "guard/credentials.h"
#include "job_table.h"
#include "joist/jobserver/limits.h"
#include "settings.h"

namespace joist::internal {

struct JobServiceConfig {
  ServerLimits limits;
  std::string public_host;
  JobSettings defaults;
  std::filesystem::path temp_directory;
  bool is_durable = false;
  int port = 0;  // gRPC fills this in when it binds, before it serves any call.

  std::string endpoint() const { return JoinHostAndPort(public_host, port); }
};

// Both arguments must outlive the service.
std::unique_ptr<grpc::Service> MakeJobService(const JobServiceConfig& config, JobTable& jobs);

}  // namespace joist::internal
