#include "io/temporary_shard.h"

#include <algorithm>
#include <random>

#include "joist/model/format.h"

namespace joist::internal {

std::string RandomName() {
  std::random_device random;
  return Format("{:08x}{:08x}{:08x}", random(), random(), random());
}

std::string DirectoryOf(const std::string& path) {
  return path.substr(0, std::max<size_t>(path.rfind('/'), 1));
}

TemporaryShard::TemporaryShard(const std::string& directory)
    : path_(Format("{}/{}", directory, RandomName())), file_(FileSystemFor(path_).Create(path_)) {}

std::string TemporaryShard::Close() {
  WriteBuffer();
  file_->Close();
  FileSystemFor(path_).Sync(path_);
  return path_;
}

void TemporaryShard::WriteBuffer() {
  file_->Append(buffer_.view());
  buffer_.Clear();
}

void MoveIntoPlace(const std::string& path, const std::string& target) {
  FileSystem& files = FileSystemFor(target);
  const auto is_moved = [&] { return !files.Exists(path) && files.Exists(target); };
  try {
    if (!is_moved()) files.Rename(path, target);
  } catch (const std::exception&) {
    // The attempt of a server that has died may still be running beside this one.
    if (!is_moved()) throw;
  }
}

}  // namespace joist::internal
