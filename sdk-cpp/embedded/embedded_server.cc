#include "joist/internal/embedded_server.h"

#include "joist/jobserver/server.h"
#include "joist/model/byte_size.h"
#include "joist/model/status.h"

namespace joist::internal {

absl::StatusOr<EmbeddedServer> StartEmbeddedServer(const PipelineOptions& options,
                                                   bool needs_token) {
  ServerOptions server_options{.state_directory = options.state_dir, .is_embedded = true};
  if (needs_token) server_options.access.token = NewToken();
  // The server has this one job, so the job's limits are its own. It refuses bad values later.
  if (options.parallelism && *options.parallelism > 0) server_options.workers = options.parallelism;
  if (const absl::StatusOr<uint64_t> bytes = ParseByteSize(options.memory); bytes.ok()) {
    server_options.memory_bytes = *bytes;
  }
  JOIST_ASSIGN_OR_RETURN(std::unique_ptr<JobServer> server, JobServer::Start(server_options));
  std::string endpoint = server->endpoint();
  return EmbeddedServer{std::move(endpoint), std::move(server), server_options.access.token};
}

}  // namespace joist::internal
