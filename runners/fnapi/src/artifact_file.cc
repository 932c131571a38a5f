#include "joist/fnapi/artifact_file.h"

#include <fstream>
#include <memory>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

constexpr std::streamsize kBufferBytes = 256 << 10;

absl::StatusOr<std::string> Sha256Of(const std::filesystem::path& path) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(EVP_MD_CTX_new(),
                                                                     EVP_MD_CTX_free);
  if (!hash || EVP_DigestInit_ex(hash.get(), EVP_sha256(), nullptr) != 1) {
    return absl::InternalError("OpenSSL offers no SHA-256.");
  }
  std::ifstream file(path, std::ios::binary);
  std::string buffer(kBufferBytes, '\0');
  while (file) {
    file.read(buffer.data(), kBufferBytes);
    EVP_DigestUpdate(hash.get(), buffer.data(), file.gcount());
  }
  if (!file.eof()) return absl::DataLossError(Format("Cannot read {}.", path.string()));

  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  EVP_DigestFinal_ex(hash.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return absl::BytesToHexString(digest);
}

}  // namespace

pipeline_pb::ArtifactFilePayload FileOf(const pipeline_pb::ArtifactInformation& artifact) {
  pipeline_pb::ArtifactFilePayload file;
  if (artifact.type_urn() != urn::kFileArtifact) return file;
  if (!file.ParseFromString(artifact.type_payload())) file.Clear();
  return file;
}

void MoveArtifact(pipeline_pb::ArtifactInformation& artifact, const std::filesystem::path& path) {
  pipeline_pb::ArtifactFilePayload file = FileOf(artifact);
  file.set_path(path.string());
  artifact.set_type_urn(urn::kFileArtifact);
  artifact.set_type_payload(file.SerializeAsString());
}

absl::Status CheckArtifactDigest(const std::filesystem::path& file, const std::string& sha256) {
  if (sha256.empty()) return absl::OkStatus();
  JOIST_ASSIGN_OR_RETURN(const std::string actual, Sha256Of(file));
  if (absl::EqualsIgnoreCase(actual, sha256)) return absl::OkStatus();
  return absl::DataLossError(
      Format("The artifact '{}' has the SHA-256 {}, but the pipeline declares {}. If the file "
             "changed during submission, submit again.",
             file.filename().string(), actual, sha256));
}

}  // namespace joist::internal
