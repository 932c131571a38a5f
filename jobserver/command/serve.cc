#include <malloc.h>

#include <csignal>
#include <iostream>

#include "commands.h"
#include "guard/credentials.h"
#include "joist/jobserver/server.h"
#include "joist/model/format.h"
#include "joist/model/job_channel.h"
#include "joist/model/signals.h"
#include "joist/model/status.h"
#include "output.h"
#include "server_log.h"
#include "service_manager.h"
#include "settings.h"
#include "web/site.h"

namespace joist::internal {
namespace {

constexpr int kDefaultHttpPort = 8074;

// Keeps resident memory near what is in use. By default glibc gives each thread an arena, whose
// free space serves no other. The thresholds let buffers as large as an SDK's messages be reused
// without faulting their pages in again, and return anything larger at once.
void TuneAllocator() {
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

// Threads inherit the mask, so that only sigwait() sees these signals.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  if (HasDefaultAction(SIGHUP)) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

absl::StatusOr<ServerAccess> ReadAccess(const ServeFlags& flags) {
  ServerAccess access = flags.access;
  JOIST_ASSIGN_OR_RETURN(access.tls_certificate,
                         ReadCredentialFile(flags.tls_certificate_file, "--tls-cert"));
  JOIST_ASSIGN_OR_RETURN(access.tls_key, ReadCredentialFile(flags.tls_key_file, "--tls-key"));
  JOIST_ASSIGN_OR_RETURN(access.tls_client_authority,
                         ReadCredentialFile(flags.tls_client_authority_file, "--tls-client-ca"));
  JOIST_ASSIGN_OR_RETURN(access.token, ReadTokenFile(flags.token_file, "--token-file"));
  if (flags.has_web_page && !IsLoopbackHost(flags.http_host) && !access.is_insecure) {
    return absl::InvalidArgumentError(
        "The web page has no TLS. Reach it through a tunnel or a proxy, or give --insecure with "
        "--http-host.");
  }
  return access;
}

// Null if there is to be none, or if the default port is taken.
absl::StatusOr<std::unique_ptr<HttpServer>> StartWebPage(const ServeFlags& flags,
                                                         const ServerOptions& options,
                                                         JobServer& server) {
  if (!flags.has_web_page) return nullptr;
  const int port = flags.http_port.value_or(kDefaultHttpPort);
  absl::StatusOr<std::unique_ptr<HttpServer>> web =
      HttpServer::Start(flags.http_host, port, MakeSite(server.jobs(), options.access));
  if (web.ok()) return web;
  const std::string failure =
      Format("Cannot serve the web page on {}: {}. Choose another port with --http-port.",
             JoinHostAndPort(flags.http_host, port), web.status().message());
  if (flags.http_port) return absl::UnavailableError(failure);
  ServerLog(options.log_format).Warn(failure);
  return nullptr;
}

// In one write, since a reader may leave after the first line.
void Greet(const ServeFlags& flags, const JobServer& server, const HttpServer* web) {
  const std::string page =
      web == nullptr ? "" : Format("http://{}/", JoinHostAndPort(flags.http_host, web->port()));
  if (flags.json) {
    PrintJson(
        {{"endpoint", server.endpoint()}, {"web_page", web == nullptr ? Json() : Json(page)}});
    return;
  }
  std::string greeting = Format("Joist job server listening on {}\n", server.endpoint());
  if (web != nullptr) greeting += Format("Its web page is at {}\n", page);
  std::cout << greeting << std::flush;
}

}  // namespace

absl::Status RunServe(const ServeFlags& flags) {
  TuneAllocator();
  const std::string notify_socket = TakeNotifySocket();
  const sigset_t stop_signals = BlockStopSignals();
  // A closed log, or a file that outgrows its limit, must not end every job.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  ServerOptions options{.port = flags.port,
                        .workers = flags.workers,
                        .temp_directory = flags.temp_directory,
                        .log_format = flags.json ? LogFormat::kJson : LogFormat::kText,
                        .state_directory = flags.state_directory,
                        .default_options = flags.default_options,
                        .health_and_reflection = true,
                        .limits = flags.limits};
  JOIST_ASSIGN_OR_RETURN(options.access, ReadAccess(flags));
  JOIST_ASSIGN_OR_RETURN(options.memory_bytes, ParseMemory(flags.memory));
  JOIST_ASSIGN_OR_RETURN(const std::unique_ptr<JobServer> server, JobServer::Start(options));
  JOIST_ASSIGN_OR_RETURN(const auto web, StartWebPage(flags, options, *server));
  Greet(flags, *server, web.get());
  if (const absl::Status told = NotifyReady(notify_socket); !told.ok()) {
    ServerLog(options.log_format).Warn(std::string(told.message()));
  }

  int received = 0;
  sigwait(&stop_signals, &received);
  return absl::OkStatus();
}

}  // namespace joist::internal
