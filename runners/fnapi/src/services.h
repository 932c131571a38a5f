// The gRPC services that harnesses call.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <grpcpp/impl/service_type.h>

#include "connection.h"
#include "directory.h"
#include "exchange.h"

namespace joist::internal {

// All that a call can name, across all jobs. Knowing an id is what grants access.
struct Routes {
  std::string endpoint;  // HOST:PORT of every service.
  Directory<Connection> workers;
  Directory<Exchange> bundles;
  Directory<const fn_pb::ProcessBundleDescriptor> descriptors;
};

// Control, data, state, logging, provision and artifact retrieval.
std::vector<std::unique_ptr<grpc::Service>> MakeServices(const Routes& routes);

}  // namespace joist::internal
