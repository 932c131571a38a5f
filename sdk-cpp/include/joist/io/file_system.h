// How connectors reach files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace joist {

struct FileInfo {
  std::string path;
  int64_t size = 0;
};

class InputFile {
 public:
  virtual ~InputFile() = default;

  // Fills less than the buffer only at the end of the file.
  virtual size_t ReadAt(int64_t offset, std::span<char> buffer) = 0;
};

// The file is complete once Close() has returned.
class OutputFile {
 public:
  virtual ~OutputFile() = default;

  virtual void Append(std::string_view bytes) = 0;
  virtual void Close() = 0;
};

// Thread-safe. A failure throws a std::exception that names the path and the cause.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // A spelling of `path` that means the same in every process, whatever its working directory.
  virtual std::string Resolve(const std::string& path) const = 0;

  // The files that match, sorted by path. A path that exists matches only itself.
  virtual std::vector<FileInfo> Match(const std::string& glob) const = 0;

  // The paths of the files in a directory. Empty if it does not exist.
  virtual std::vector<std::string> List(const std::string& directory) const = 0;

  virtual bool Exists(const std::string& path) const = 0;
  virtual std::unique_ptr<InputFile> Open(const std::string& path) const = 0;

  // Throws unless files could be created in `directory`. Leaves no trace.
  virtual void CheckWritable(const std::string& directory) = 0;

  // Also creates the directories above it.
  virtual std::unique_ptr<OutputFile> Create(const std::string& path) = 0;

  // Replaces `to` in one step.
  virtual void Rename(const std::string& from, const std::string& to) = 0;

  // Removes a file, or a directory with all that it holds, if it exists.
  virtual void Remove(const std::string& path) = 0;

  // Makes a closed file, or the names in a directory, survive a loss of power. A store whose writes
  // are durable as they return needs nothing here.
  virtual void Sync(const std::string& /*path*/) {}
};

// Serves the paths that start with "SCHEME://". Call it before Init(), so that workers do too.
void RegisterFileSystem(const std::string& scheme, std::shared_ptr<FileSystem> file_system);

// The local file system for a plain path or file://. Throws for an unknown scheme.
FileSystem& FileSystemFor(const std::string& path);

}  // namespace joist
