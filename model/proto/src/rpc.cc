#include "joist/model/rpc.h"

#include <cstddef>
#include <string_view>

#include "joist/model/status.h"
#include "joist/model/utf8.h"

namespace joist::internal {
namespace {

// Clients accept 8 KiB of headers, and escaping can triple a message.
constexpr size_t kMaxStatusBytes = 2'400;
constexpr int kUnlimited = -1;

std::string_view HostOf(std::string_view target) {
  for (const std::string_view scheme : {"dns:///", "dns:", "ipv4:", "ipv6:"}) {
    if (target.starts_with(scheme)) target.remove_prefix(scheme.size());
  }
  if (target.starts_with('[')) return target.substr(1, target.find(']') - 1);
  return target.substr(0, target.find(':'));
}

}  // namespace

std::string WorkerIdOf(const grpc::ServerContextBase& context) {
  const auto& metadata = context.client_metadata();
  const auto entry = metadata.find(kWorkerIdKey);
  if (entry == metadata.end()) return "";
  return {entry->second.data(), entry->second.size()};
}

std::string UnquotedWorkerId(const std::string& id) {
  const bool is_quoted = id.size() > 1 && id.starts_with('\'') && id.ends_with('\'');
  return is_quoted ? id.substr(1, id.size() - 2) : id;
}

// The two libraries number their codes alike.
grpc::Status ToGrpcStatus(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()),
          Shorten(ToStd(status.message()), kMaxStatusBytes)};
}

absl::Status FromGrpcStatus(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

bool IsLoopbackTarget(const std::string& target) {
  if (target.starts_with("unix:") || target.starts_with("unix-abstract:")) return true;
  const std::string_view host = HostOf(target);
  const bool is_numeric = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return host == "localhost" || host == "::1" || host == "::" || host == "0.0.0.0" ||
         (is_numeric && host.starts_with("127."));
}

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& target) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kUnlimited);
  arguments.SetMaxSendMessageSize(kUnlimited);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (IsLoopbackTarget(target)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), arguments);
}

void ConfigureServer(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kUnlimited);
  builder.SetMaxSendMessageSize(kUnlimited);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
}

}  // namespace joist::internal
