#include "guard/credentials.h"

#include <unistd.h>

#include <array>
#include <utility>

#include <grpcpp/security/auth_metadata_processor.h>

#include "joist/model/format.h"
#include "joist/model/job_channel.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

// Sees every call, before its request is read.
class TokenCheck final : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenCheck(const std::string& token) : header_(Format("{}{}", kBearerPrefix, token)) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    const auto offer = metadata.find(kAuthorizationKey);
    if (offer != metadata.end() &&
        IsSameToken({offer->second.data(), offer->second.size()}, header_)) {
      return grpc::Status::OK;
    }
    return {grpc::StatusCode::UNAUTHENTICATED,
            "This job server needs its token. Set JOIST_TOKEN_FILE to a file that holds it."};
  }

 private:
  const std::string header_;
};

absl::Status CheckAccess(const ServerAccess& access) {
  const bool has_tls = !access.tls_certificate.empty();
  if (has_tls == access.tls_key.empty()) {
    return absl::InvalidArgumentError("Give both --tls-cert and --tls-key, or neither.");
  }
  if (!has_tls && !access.tls_client_authority.empty()) {
    return absl::InvalidArgumentError("--tls-client-ca needs --tls-cert and --tls-key.");
  }
  if (IsLoopbackHost(access.host)) return absl::OkStatus();
  if (!has_tls && !access.token.empty()) {
    return absl::InvalidArgumentError(
        "The token would cross the network unencrypted. Give --tls-cert and --tls-key.");
  }
  if (access.is_insecure || !access.token.empty() || !access.tls_client_authority.empty()) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      Format("Whoever reaches {} could run code as this user. Give --tls-cert and --tls-key, with "
             "--tls-client-ca or --token-file; or else --insecure.",
             access.host));
}

std::shared_ptr<grpc::ServerCredentials> TlsCredentials(const ServerAccess& access) {
  grpc::SslServerCredentialsOptions options(
      access.tls_client_authority.empty()
          ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
          : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = access.tls_client_authority;
  options.pem_key_cert_pairs.push_back({access.tls_key, access.tls_certificate});
  return grpc::SslServerCredentials(options);
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(
    const ServerAccess& access) {
  JOIST_RETURN_IF_ERROR(CheckAccess(access));
  const bool has_tls = !access.tls_certificate.empty();
  if (!has_tls && access.token.empty()) return grpc::InsecureServerCredentials();
  // Local credentials add nothing to the wire, but unlike none they can check metadata.
  std::shared_ptr<grpc::ServerCredentials> credentials =
      has_tls ? TlsCredentials(access) : grpc::experimental::LocalServerCredentials(LOCAL_TCP);
  if (!access.token.empty()) {
    credentials->SetAuthMetadataProcessor(std::make_shared<TokenCheck>(access.token));
  }
  return credentials;
}

bool IsLoopbackHost(const std::string& host) {
  return host == "127.0.0.1" || host == "::1" || host == "localhost";
}

std::string PublicHostOf(const ServerAccess& access) {
  if (!access.public_host.empty()) return access.public_host;
  if (access.host != "0.0.0.0" && access.host != "::") return access.host;
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string JoinHostAndPort(const std::string& host, int port) {
  return host.find(':') == std::string::npos ? Format("{}:{}", host, port)
                                             : Format("[{}]:{}", host, port);
}

bool IsSameToken(std::string_view offered, std::string_view token) {
  if (offered.size() != token.size()) return false;
  unsigned difference = 0;
  for (size_t i = 0; i < token.size(); ++i) difference |= offered[i] ^ token[i];
  return difference == 0;
}

}  // namespace joist::internal
