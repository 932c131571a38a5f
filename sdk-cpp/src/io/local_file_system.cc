#include "io/local_file_system.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <system_error>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "joist/model/format.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

std::string WithoutScheme(const std::string& path) {
  constexpr std::string_view kScheme = "file://";
  return path.starts_with(kScheme) ? path.substr(kScheme.size()) : path;
}

std::error_code LastError() { return {errno, std::generic_category()}; }

void ThrowIf(const std::error_code& error, const char* action, const std::string& path) {
  if (error) throw std::runtime_error(Format("cannot {} '{}': {}", action, path, error.message()));
}

class LocalFile final : public InputFile, public OutputFile {
 public:
  LocalFile(std::string path, int flags)
      : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) ThrowIf(LastError(), flags == O_RDONLY ? "read" : "create", path_);
  }
  LocalFile(const LocalFile&) = delete;
  LocalFile& operator=(const LocalFile&) = delete;
  ~LocalFile() override {
    if (descriptor_ >= 0) close(descriptor_);
  }

  size_t ReadAt(int64_t offset, std::span<char> buffer) override {
    size_t filled = 0;
    while (filled < buffer.size()) {
      const ssize_t count = pread(descriptor_, buffer.data() + filled, buffer.size() - filled,
                                  offset + static_cast<int64_t>(filled));
      if (count == 0) break;
      filled += Transferred(count, "read");
    }
    return filled;
  }

  void Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      bytes.remove_prefix(Transferred(write(descriptor_, bytes.data(), bytes.size()), "write"));
    }
  }

  void Close() override {
    if (close(std::exchange(descriptor_, -1)) != 0) ThrowIf(LastError(), "write", path_);
  }

  // Some file systems have no such thing, and say so with EINVAL.
  void Sync() const {
    if (fsync(descriptor_) != 0 && errno != EINVAL) ThrowIf(LastError(), "write", path_);
  }

 private:
  size_t Transferred(ssize_t count, const char* action) const {
    if (count >= 0) return static_cast<size_t>(count);
    if (errno != EINTR) ThrowIf(LastError(), action, path_);
    return 0;
  }

  std::string path_;
  int descriptor_;
};

// Only the part of a pattern that the user wrote is a glob. A directory that exists, such as the
// working directory in front of it, may have brackets in its name.
std::string EscapeExistingPrefix(const fs::path& pattern) {
  fs::path existing = pattern;
  std::error_code ignored;
  while (existing.has_relative_path() && !fs::exists(existing, ignored)) {
    existing = existing.parent_path();
  }
  std::string escaped;
  for (const char c : existing.native()) {
    if (std::string_view("\\*?[").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped + pattern.native().substr(existing.native().size());
}

std::vector<std::string> Glob(const std::string& pattern) {
  glob_t matches{};
  const absl::Cleanup release = [&] { globfree(&matches); };
  // Skipping a directory that cannot be listed would silently lose its files.
  const auto is_fatal = [](const char* /*path*/, int error) {
    return error == ENOENT || error == ENOTDIR ? 0 : 1;
  };
  const int outcome = glob(EscapeExistingPrefix(pattern).c_str(), GLOB_NOSORT, is_fatal, &matches);
  if (outcome != 0 && outcome != GLOB_NOMATCH) ThrowIf(LastError(), "list the files of", pattern);
  std::vector<std::string> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  std::sort(paths.begin(), paths.end());
  return paths;
}

FileInfo Describe(const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  ThrowIf(error, "read", path);
  if (!fs::is_regular_file(status)) {
    throw std::runtime_error(Format("'{}' is not a regular file: save its contents to one", path));
  }
  const uintmax_t size = fs::file_size(path, error);
  ThrowIf(error, "read", path);
  // Files such as those under /proc have contents, but no size to split them by.
  std::array<char, 1> first{};
  if (size == 0 && LocalFile(path, O_RDONLY).ReadAt(0, first) > 0 &&
      fs::file_size(path, error) == 0) {
    throw std::runtime_error(
        Format("'{}' does not tell its size: copy it to a regular file", path));
  }
  return {path, static_cast<int64_t>(size)};
}

class LocalFileSystem final : public FileSystem {
 public:
  std::string Resolve(const std::string& path) const override {
    return fs::current_path() / WithoutScheme(path);
  }

  std::vector<FileInfo> Match(const std::string& glob) const override {
    const std::string pattern = WithoutScheme(glob);
    std::error_code ignored;
    if (fs::is_directory(pattern, ignored)) {
      throw std::runtime_error(Format("'{}' is a directory: to read its files, write '{}'", pattern,
                                      (fs::path(pattern) / "*").native()));
    }
    if (fs::exists(pattern, ignored)) return {Describe(pattern)};
    std::vector<FileInfo> files;
    for (const std::string& path : Glob(pattern)) {
      if (!fs::is_directory(path, ignored)) files.push_back(Describe(path));
    }
    return files;
  }

  std::vector<std::string> List(const std::string& directory) const override {
    if (!Exists(directory)) return {};
    std::error_code error;
    const fs::directory_iterator entries(WithoutScheme(directory), error);
    ThrowIf(error, "list", directory);
    std::vector<std::string> paths;
    for (const fs::directory_entry& entry : entries) {
      if (!entry.is_directory(error)) paths.push_back(entry.path());
    }
    return paths;
  }

  bool Exists(const std::string& path) const override {
    std::error_code error;
    const bool exists = fs::exists(WithoutScheme(path), error);
    ThrowIf(error, "reach", path);
    return exists;
  }

  std::unique_ptr<InputFile> Open(const std::string& path) const override {
    return std::make_unique<LocalFile>(WithoutScheme(path), O_RDONLY);
  }

  void CheckWritable(const std::string& directory) override {
    fs::path existing = Resolve(directory);
    while (existing.has_relative_path() && !Exists(existing)) existing = existing.parent_path();
    std::string probe = existing / Format("{}XXXXXX", urn::kTemporaryDirectoryPrefix);
    if (mkdtemp(probe.data()) == nullptr) ThrowIf(LastError(), "create files in", directory);
    Remove(probe);
  }

  std::unique_ptr<OutputFile> Create(const std::string& path) override {
    const fs::path file = Resolve(path);
    std::error_code error;
    fs::create_directories(file.parent_path(), error);
    ThrowIf(error, "create the directory of", path);
    return std::make_unique<LocalFile>(file, O_WRONLY | O_CREAT | O_TRUNC);
  }

  void Rename(const std::string& from, const std::string& to) override {
    std::error_code error;
    fs::rename(WithoutScheme(from), WithoutScheme(to), error);
    ThrowIf(error, "create", to);
  }

  void Remove(const std::string& path) override {
    std::error_code error;
    fs::remove_all(WithoutScheme(path), error);
    ThrowIf(error, "remove", path);
  }

  // Also the directories above it which Create() may have made.
  void Sync(const std::string& path) override {
    fs::path each = Resolve(path);
    do {
      LocalFile(each, O_RDONLY).Sync();
      each = each.parent_path();
    } while (each.has_relative_path() && access(each.c_str(), R_OK | W_OK) == 0);
  }
};

}  // namespace

std::shared_ptr<FileSystem> MakeLocalFileSystem() { return std::make_shared<LocalFileSystem>(); }

}  // namespace joist::internal
