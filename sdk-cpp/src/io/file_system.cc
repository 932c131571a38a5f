#include "joist/io/file_system.h"

#include <iterator>
#include <map>
#include <mutex>
#include <stdexcept>

#include "io/local_file_system.h"
#include "joist/io/s3.h"
#include "joist/model/format.h"

namespace joist {
namespace {

struct Schemes {
  std::mutex mutex;
  // Never shrinks, so references stay valid. The last entry of a scheme counts. Guarded by mutex.
  std::multimap<std::string, std::shared_ptr<FileSystem>> file_systems{
      {"file", internal::MakeLocalFileSystem()},
      {"s3", MakeS3FileSystem(S3Options::FromEnvironment())}};
};

// Never destroyed: at exit, a file system could outlive the libraries that it has loaded.
Schemes& AllSchemes() {
  static Schemes& schemes = *new Schemes();
  return schemes;
}

std::string SchemeOf(const std::string& path) {
  const size_t end = path.find("://");
  const bool has_scheme = end != std::string::npos && end > 0 && path.find('/') > end;
  return has_scheme ? path.substr(0, end) : "file";
}

}  // namespace

void RegisterFileSystem(const std::string& scheme, std::shared_ptr<FileSystem> file_system) {
  Schemes& schemes = AllSchemes();
  const std::lock_guard lock(schemes.mutex);
  schemes.file_systems.emplace(scheme, std::move(file_system));
}

FileSystem& FileSystemFor(const std::string& path) {
  const std::string scheme = SchemeOf(path);
  Schemes& schemes = AllSchemes();
  const std::lock_guard lock(schemes.mutex);
  const auto [first, end] = schemes.file_systems.equal_range(scheme);
  if (first == end) {
    throw std::invalid_argument(internal::Format(
        "no file system serves '{}': use a local path or s3://, or register one for {}://", path,
        scheme));
  }
  return *std::prev(end)->second;
}

}  // namespace joist
