#include "io/temporary_shard.h"

#include <random>

#include "joist/model/format.h"

namespace joist::internal {

std::string RandomName() {
  std::random_device random;
  return Format("{:08x}{:08x}{:08x}", random(), random(), random());
}

TemporaryShard::TemporaryShard(const std::string& directory)
    : path_(Format("{}/{}", directory, RandomName())), file_(FileSystemFor(path_).Create(path_)) {}

std::string TemporaryShard::Close() {
  WriteBuffer();
  file_->Close();
  return path_;
}

void TemporaryShard::WriteBuffer() {
  file_->Append(buffer_.view());
  buffer_.Clear();
}

void MoveIntoPlace(const std::string& path, const std::string& target) {
  FileSystem& files = FileSystemFor(target);
  const bool is_moved = !files.Exists(path) && files.Exists(target);
  if (!is_moved) files.Rename(path, target);
}

}  // namespace joist::internal
