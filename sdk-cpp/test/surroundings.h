// The files and streams around a test's pipeline.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <set>
#include <sstream>
#include <string>

#include "catch.h"

namespace joist::test {

inline std::string ContentsOf(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

// A new directory, which is removed with all that it holds.
class ScratchDirectory {
 public:
  ScratchDirectory() : path_(std::filesystem::temp_directory_path() / "joist-test-XXXXXX") {
    REQUIRE(mkdtemp(path_.data()) != nullptr);
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  // Returns the file's path.
  std::string Write(const std::string& name, const std::string& contents) const {
    std::ofstream(*this / name, std::ios::binary) << contents;
    return *this / name;
  }

  std::set<std::string> Names() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) {
      names.insert(entry.path().filename());
    }
    return names;
  }

  // Of all its files.
  std::multiset<std::string> Lines() const {
    std::multiset<std::string> lines;
    for (const std::string& name : Names()) {
      std::ifstream file(*this / name);
      for (std::string line; std::getline(file, line);) lines.insert(line);
    }
    return lines;
  }

 private:
  std::string path_;
};

// What `action`, or a child that it waits for, writes to a file descriptor.
inline std::string Capture(int descriptor, const std::function<void()>& action) {
  const ScratchDirectory directory;
  std::FILE* const file = std::fopen((directory / "text").c_str(), "w");
  REQUIRE(file != nullptr);
  std::fflush(nullptr);
  const int original = dup(descriptor);
  dup2(fileno(file), descriptor);
  action();
  std::fflush(nullptr);
  dup2(original, descriptor);
  close(original);
  std::fclose(file);
  return ContentsOf(directory / "text");
}

}  // namespace joist::test
