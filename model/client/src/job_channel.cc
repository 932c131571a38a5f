#include "joist/model/job_channel.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <grpcpp/support/client_interceptor.h>

#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

namespace hooks = grpc::experimental;

constexpr std::streamsize kMaxCredentialBytes = 1 << 20;
constexpr size_t kMinTokenLength = 16;
constexpr size_t kMaxTokenLength = 1'024;

// gRPC's own call credentials would not work on a loopback connection without TLS.
class TokenSender final : public hooks::Interceptor {
 public:
  explicit TokenSender(std::string header) : header_(std::move(header)) {}

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(
            hooks::InterceptionHookPoints::PRE_SEND_INITIAL_METADATA)) {
      batch->GetSendInitialMetadata()->emplace(kAuthorizationKey, header_);
    }
    batch->Proceed();
  }

 private:
  const std::string header_;
};

class TokenSenderFactory final : public hooks::ClientInterceptorFactoryInterface {
 public:
  explicit TokenSenderFactory(const std::string& token)
      : header_(Format("{}{}", kBearerPrefix, token)) {}

  hooks::Interceptor* CreateClientInterceptor(hooks::ClientRpcInfo* /*call*/) override {
    return new TokenSender(header_);  // The call owns it.
  }

 private:
  const std::string header_;
};

absl::StatusOr<std::string> ReadNamedBy(const char* variable,
                                        decltype(ReadCredentialFile) read = ReadCredentialFile) {
  const char* const path = std::getenv(variable);
  return read(path == nullptr ? "" : path, variable);
}

}  // namespace

absl::StatusOr<ClientCredentials> ClientCredentials::FromEnvironment() {
  ClientCredentials credentials;
  JOIST_ASSIGN_OR_RETURN(credentials.authority, ReadNamedBy("JOIST_TLS_CA"));
  JOIST_ASSIGN_OR_RETURN(credentials.certificate, ReadNamedBy("JOIST_TLS_CERT"));
  JOIST_ASSIGN_OR_RETURN(credentials.key, ReadNamedBy("JOIST_TLS_KEY"));
  JOIST_ASSIGN_OR_RETURN(credentials.token, ReadNamedBy("JOIST_TOKEN_FILE", ReadTokenFile));
  if (credentials.certificate.empty() != credentials.key.empty()) {
    return absl::InvalidArgumentError("Set both JOIST_TLS_CERT and JOIST_TLS_KEY, or neither.");
  }
  return credentials;
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenJobChannel(
    const std::string& endpoint, const ClientCredentials& credentials) {
  if (credentials.is_empty()) return OpenChannel(endpoint);
  const bool is_local = IsLoopbackTarget(endpoint);
  if (!credentials.uses_tls() && !is_local) {
    return absl::InvalidArgumentError(
        Format("The token would travel to {} unencrypted. Set JOIST_TLS_CA.", endpoint));
  }
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  if (is_local) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  std::vector<std::unique_ptr<hooks::ClientInterceptorFactoryInterface>> interceptors;
  if (!credentials.token.empty()) {
    interceptors.push_back(std::make_unique<TokenSenderFactory>(credentials.token));
  }
  const std::shared_ptr<grpc::ChannelCredentials> transport =
      credentials.uses_tls() ? grpc::SslCredentials({.pem_root_certs = credentials.authority,
                                                     .pem_private_key = credentials.key,
                                                     .pem_cert_chain = credentials.certificate})
                             : grpc::InsecureChannelCredentials();
  return hooks::CreateCustomChannelWithInterceptors(endpoint, transport, arguments,
                                                    std::move(interceptors));
}

absl::StatusOr<std::string> ReadCredentialFile(const std::string& path, std::string_view setting) {
  if (path.empty()) return "";
  std::ifstream file(path, std::ios::binary);
  std::string text(kMaxCredentialBytes, '\0');
  file.read(text.data(), kMaxCredentialBytes);
  if (file.eof() && file.gcount() > 0) return text.substr(0, file.gcount());

  std::string cause = file.eof() ? "it is empty" : std::generic_category().message(errno);
  if (file) cause = "it is too large";
  return absl::InvalidArgumentError(Format("Cannot read {} ({}): {}.", path, setting, cause));
}

absl::StatusOr<std::string> ReadTokenFile(const std::string& path, std::string_view setting) {
  if (path.empty()) return "";
  JOIST_ASSIGN_OR_RETURN(const std::string text, ReadCredentialFile(path, setting));
  const absl::string_view token = absl::StripAsciiWhitespace(text);
  if (token.size() >= kMinTokenLength && token.size() <= kMaxTokenLength &&
      std::ranges::all_of(token, absl::ascii_isgraph)) {
    return std::string(token);
  }
  return absl::InvalidArgumentError(
      Format("{} ({}) must hold one word of {} to {} ASCII characters, such as `openssl rand -hex "
             "32` prints.",
             path, setting, kMinTokenLength, kMaxTokenLength));
}

}  // namespace joist::internal
