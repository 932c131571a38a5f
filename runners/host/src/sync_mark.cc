#include "sync_mark.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <string>
#include <system_error>

#include "joist/model/bytes.h"
#include "joist/model/format.h"
#include "part_codec.h"

namespace joist::internal {
namespace {

// The number and its checksum, both big-endian.
std::string EncodeMark(uint64_t sequence) {
  ByteWriter out;
  out.PutBigEndian(sequence);
  out.PutBigEndian(Checksum(out.view()));
  return out.Release();
}

}  // namespace

uint64_t SyncMark::Read(const std::filesystem::path& file) {
  std::string bytes(EncodeMark(0).size(), '\0');
  std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  const auto sequence = ByteReader(bytes).GetBigEndian<uint64_t>();
  return bytes == EncodeMark(sequence) ? sequence : 0;
}

absl::StatusOr<std::unique_ptr<SyncMark>> SyncMark::Open(const std::filesystem::path& file) {
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) {
    return absl::FailedPreconditionError(
        Format("Cannot open {}: {}.", file.string(), std::generic_category().message(errno)));
  }
  return std::unique_ptr<SyncMark>(new SyncMark(descriptor));
}

SyncMark::~SyncMark() { close(descriptor_); }

void SyncMark::Advance(uint64_t sequence) {
  const std::lock_guard lock(mutex_);
  if (sequence <= sequence_) return;
  const std::string bytes = EncodeMark(sequence);
  // If this fails the mark only lags.
  if (pwrite(descriptor_, bytes.data(), bytes.size(), 0) > 0) sequence_ = sequence;
}

}  // namespace joist::internal
