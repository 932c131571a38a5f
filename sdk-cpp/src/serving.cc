#include "serving.h"

#include <cstdio>
#include <future>

#include "joist/harness/worker.h"
#include "joist/model/status.h"
#include "joist/pipeline.h"
#include "submit/interrupt.h"

namespace joist::internal {

void AnnounceAndWait(const std::string& what, const std::string& endpoint) {
  std::promise<void> interrupted;
  const InterruptWatch watch([&] { interrupted.set_value(); });
  std::printf("Joist %s listening on %s\n", what.c_str(), endpoint.c_str());
  std::fflush(stdout);
  interrupted.get_future().wait();
}

int ExitCodeFor(const absl::Status& status) {
  if (status.ok()) return EXIT_SUCCESS;
  return PipelineResult{.error = std::string(status.message())}.Report();
}

absl::Status ServeWorkerPool(const std::string& address) {
  JOIST_ASSIGN_OR_RETURN(const std::unique_ptr<LoopbackPool> pool, LoopbackPool::Start(address));
  AnnounceAndWait("worker pool", pool->endpoint());
  return absl::OkStatus();
}

}  // namespace joist::internal
