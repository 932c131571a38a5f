// S3-compatible storage, for paths of the form s3://BUCKET/KEY. They work without this header, by
// the usual environment variables.
#pragma once

#include <memory>
#include <string>

#include "joist/io/file_system.h"

namespace joist {

struct S3Options {
  // From AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL, AWS_REGION or AWS_DEFAULT_REGION,
  // AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN and AWS_CA_BUNDLE.
  static S3Options FromEnvironment();

  std::string endpoint;  // Such as "https://storage.example.com:9000". Empty for Amazon's.
  std::string region = "us-east-1";

  // Without a key, requests are anonymous.
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;

  std::string ca_bundle;  // A file of certificates to trust instead of the system's.
};

// For RegisterFileSystem(), under any scheme. It loads libcurl when it makes its first request.
std::shared_ptr<FileSystem> MakeS3FileSystem(S3Options options);

}  // namespace joist
