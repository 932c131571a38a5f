// The files that belong to one job.
#pragma once

#include <filesystem>
#include <memory>
#include <utility>

#include <absl/status/statusor.h>

namespace joist::internal {

// A directory that only this user can enter. It is removed, with all in it, on destruction,
// unless it is kept.
class JobDirectory {
 public:
  static absl::StatusOr<std::unique_ptr<JobDirectory>> Create(const std::filesystem::path& parent);

  // One that was kept before, and is kept again. Empties its scratch directory.
  static absl::StatusOr<std::unique_ptr<JobDirectory>> Reopen(const std::filesystem::path& root);

  JobDirectory(const JobDirectory&) = delete;
  JobDirectory& operator=(const JobDirectory&) = delete;
  ~JobDirectory();

  void Keep() { is_kept_ = true; }

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path staged() const { return root_ / "staged"; }
  std::filesystem::path scratch() const { return root_ / "scratch"; }

 private:
  explicit JobDirectory(std::filesystem::path root) : root_(std::move(root)) {}

  const std::filesystem::path root_;
  bool is_kept_ = false;
};

}  // namespace joist::internal
