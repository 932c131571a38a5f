// Who may reach a job server, and so run code as its user.
#pragma once

#include <string>

namespace joist::internal {

// By default, every program on this machine and no other.
struct ServerAccess {
  std::string host = "127.0.0.1";  // The address to listen on.
  std::string public_host;         // By which clients know it, if that is not `host`.

  // These three are in PEM. With the last, a client needs a certificate that it has signed.
  std::string tls_certificate;
  std::string tls_key;
  std::string tls_client_authority;

  std::string token;  // If set, every call must bear it.

  bool is_insecure = false;  // Whether other machines may connect without proving who they are.
};

}  // namespace joist::internal
