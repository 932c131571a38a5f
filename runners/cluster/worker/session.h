// The life of one connection from an engine's task.
#pragma once

#include <cstdint>

#include "frames.h"
#include "worker_job.h"

namespace joist::internal {

// Runs the task that the connection asks for. Returns once that is closed, and the task's bundles
// and files are gone. `serial` tells it apart from the worker's other tasks.
void ServeTask(const WorkerJob& job, FrameSocket& socket, uint64_t serial);

}  // namespace joist::internal
