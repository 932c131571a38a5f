// HTTP requests with AWS Signature Version 4, through libcurl.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "joist/io/s3.h"

namespace joist::internal {

struct SignedRequest {
  std::string method;
  std::string url;  // In canonical form, since older libcurl signs it as it is.
  std::vector<std::string> headers;
  std::string_view body;
};

struct SignedResponse {
  int status = 0;     // 0 if no whole response came.
  std::string fault;  // Why not.
  bool is_lasting_fault = false;
  std::string body;
  std::string etag;
  int64_t content_length = -1;
};

// Keeps connections open between requests, and follows no redirect. Thread-safe.
class SignedHttp {
 public:
  static constexpr size_t kMaxResponseBytes = size_t{32} << 20;

  // `options` must outlive it.
  explicit SignedHttp(const S3Options& options) : options_(options) {}

  // Makes one attempt. Throws only if libcurl cannot be loaded.
  SignedResponse Send(const SignedRequest& request);

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle TakeHandle();

  const S3Options& options_;
  std::mutex mutex_;
  std::vector<Handle> idle_;  // Guarded by mutex_.
};

}  // namespace joist::internal
