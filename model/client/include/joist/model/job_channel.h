// How a client reaches a job server that may want TLS or a token.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace grpc {
class Channel;
}

namespace joist::internal {

// The metadata that carries "Bearer TOKEN".
inline constexpr const char* kAuthorizationKey = "authorization";
inline constexpr std::string_view kBearerPrefix = "Bearer ";

// Metadata that makes GetMessageStream end after the messages that the job already has.
inline constexpr const char* kHistoryOnlyKey = "joist-history-only";

// Whatever is empty is not used. The first three are in PEM.
struct ClientCredentials {
  // From the files that JOIST_TLS_CA, JOIST_TLS_CERT, JOIST_TLS_KEY and JOIST_TOKEN_FILE name.
  static absl::StatusOr<ClientCredentials> FromEnvironment();

  bool uses_tls() const { return !authority.empty() || !certificate.empty(); }
  bool is_empty() const { return !uses_tls() && token.empty(); }

  std::string authority;  // Of the server's certificate.
  std::string certificate;
  std::string key;
  std::string token;
};

// Refuses to send a token to another machine without TLS.
absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenJobChannel(const std::string& endpoint,
                                                              const ClientCredentials& credentials);

// An empty path gives an empty text. `setting` is the flag or variable to blame.
absl::StatusOr<std::string> ReadCredentialFile(const std::string& path, std::string_view setting);

// The same, for a file of one token. Refuses one that is short enough to guess.
absl::StatusOr<std::string> ReadTokenFile(const std::string& path, std::string_view setting);

}  // namespace joist::internal
