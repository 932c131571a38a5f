// What `joist serve` offers over HTTP: the page, its API, /metrics and /healthz.
#pragma once

#include "job_table.h"
#include "joist/jobserver/access.h"
#include "web/http_server.h"

namespace joist::internal {

// Answers only requests that name this server as their host, come from no other site's page and,
// if the server has a token, bear it. `jobs` must outlive the handler.
HttpServer::Handler MakeSite(JobTable& jobs, const ServerAccess& access);

}  // namespace joist::internal
