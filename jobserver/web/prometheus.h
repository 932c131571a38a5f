// The server and its jobs, in Prometheus's text format.
#pragma once

#include <string>

#include "job_table.h"

namespace joist::internal {

inline constexpr const char* kPrometheusContentType = "text/plain; version=0.0.4; charset=utf-8";

// A job has series of its own until some minutes after its end.
std::string ToPrometheus(const JobTable& jobs);

}  // namespace joist::internal
