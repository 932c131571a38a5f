#include "durable/state_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>

#include "durable/synced_files.h"
#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

constexpr const char* kVersionFile = "VERSION";
constexpr const char* kVersionPrefix = "joist state directory ";
constexpr size_t kMaxVersionBytes = 100;

// Holds the version until the directory is whole, so that a set-up that was cut short is known.
constexpr const char* kDraftFile = "VERSION.new";

// Tells the directory's own database from an empty one that has taken its place.
constexpr const char* kVersionKey = "version";

// A server that was just killed holds the lock until the last of its threads is gone.
constexpr absl::Duration kLockTimeout = absl::Seconds(1);
constexpr absl::Duration kLockPause = absl::Milliseconds(10);

std::string VersionLine() { return Format("{}{}", kVersionPrefix, StateDirectory::kVersion); }

absl::StatusOr<std::vector<fs::path>> List(const fs::path& directory) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    paths.push_back(entry->path());
  }
  JOIST_RETURN_IF_ERROR(FileStatus("list", directory, error));
  return paths;
}

absl::Status CheckVersion(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  std::string text(kMaxVersionBytes, '\0');
  in.read(text.data(), std::ssize(text));
  if (!in && !in.eof()) return FileStatus("read", file, {errno, std::generic_category()});
  text.resize(static_cast<size_t>(in.gcount()));

  absl::string_view line = absl::StripAsciiWhitespace(text);
  if (line == VersionLine()) return absl::OkStatus();
  if (int version = 0; absl::ConsumePrefix(&line, kVersionPrefix) &&
                       absl::SimpleAtoi(line, &version) && version > StateDirectory::kVersion) {
    return absl::FailedPreconditionError(
        Format("{} gives version {} of the stored format, and this Joist reads only version {}. "
               "Run a newer Joist.",
               file.string(), version, StateDirectory::kVersion));
  }
  return absl::FailedPreconditionError(
      Format("{} is damaged, or is not Joist's: it should be the one line '{}', in ASCII.",
             file.string(), VersionLine()));
}

absl::Status CheckUnused(const fs::path& root) {
  if (std::error_code ignored; fs::exists(root / kDraftFile, ignored)) return absl::OkStatus();
  JOIST_ASSIGN_OR_RETURN(const std::vector<fs::path> paths, List(root));
  for (const fs::path& path : paths) {
    if (path.filename() == "lost+found") continue;  // The root of a new volume has it.
    return absl::FailedPreconditionError(
        Format("{} is not a state directory: it holds '{}' but no {} file. Name an empty or a new "
               "directory.",
               root.string(), path.filename().string(), kVersionFile));
  }
  return absl::OkStatus();
}

absl::Status WriteVersion(const fs::path& file) {
  std::ofstream out(file);
  out << VersionLine() << '\n';
  out.close();
  if (!out) return FileStatus("write", file, {errno, std::generic_category()});
  JOIST_RETURN_IF_ERROR(SyncPath(file));
  return SyncPath(file.parent_path());
}

// Returns a spelling without links, which other processes can use too.
absl::StatusOr<fs::path> CreateIfMissing(const fs::path& directory) {
  std::error_code error;
  fs::path existing = fs::absolute(directory, error);
  while (existing.has_relative_path() && !fs::exists(existing, error)) {
    existing = existing.parent_path();
  }
  fs::create_directories(directory, error);
  JOIST_RETURN_IF_ERROR(FileStatus("create the state directory", directory, error));
  fs::path root = fs::canonical(directory, error);
  for (fs::path made = root; !error && made.has_relative_path(); made = made.parent_path()) {
    if (fs::equivalent(made, existing, error)) break;
    JOIST_RETURN_IF_ERROR(SyncPath(made.parent_path()));
  }
  JOIST_RETURN_IF_ERROR(FileStatus("open the state directory", directory, error));
  return root;
}

}  // namespace

absl::StatusOr<std::unique_ptr<StateDirectory>> StateDirectory::Open(const fs::path& root,
                                                                     uint64_t memory_bytes) {
  JOIST_ASSIGN_OR_RETURN(fs::path canonical, CreateIfMissing(root));
  std::unique_ptr<StateDirectory> state(new StateDirectory(std::move(canonical)));
  JOIST_RETURN_IF_ERROR(state->Lock());

  std::error_code error;
  const bool is_set_up = fs::exists(state->root_ / kVersionFile, error);
  JOIST_RETURN_IF_ERROR(FileStatus("read", state->root_ / kVersionFile, error));
  JOIST_RETURN_IF_ERROR(is_set_up ? state->Reopen(memory_bytes) : state->SetUp(memory_bytes));
  JOIST_RETURN_IF_ERROR(CreatePrivateDirectory(state->jobs()));
  JOIST_RETURN_IF_ERROR(CreatePrivateDirectory(state->progress()));
  return state;
}

StateDirectory::~StateDirectory() {
  database_.reset();
  if (lock_ >= 0) close(lock_);
}

void StateDirectory::Sweep(const std::set<fs::path>& in_use) const {
  for (const fs::path& parent : {jobs(), progress()}) {
    for (const fs::path& path : List(parent).value_or(std::vector<fs::path>())) {
      std::error_code ignored;  // The next start tries again.
      if (!in_use.contains(path)) fs::remove_all(path, ignored);
    }
  }
}

absl::Status StateDirectory::Lock() {
  lock_ = open(root_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_ < 0) return FileStatus("open", root_, {errno, std::generic_category()});
  const absl::Time deadline = absl::Now() + kLockTimeout;
  while (flock(lock_, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return FileStatus("lock", root_, {errno, std::generic_category()});
    if (absl::Now() > deadline) {
      return absl::FailedPreconditionError(
          Format("The state directory {} is in use by another server or program. Stop that one, "
                 "or name another directory.",
                 root_.string()));
    }
    absl::SleepFor(kLockPause);
  }
  return absl::OkStatus();
}

absl::Status StateDirectory::SetUp(uint64_t memory_bytes) {
  JOIST_RETURN_IF_ERROR(CheckUnused(root_));
  JOIST_RETURN_IF_ERROR(MakePrivate());
  JOIST_RETURN_IF_ERROR(WriteVersion(root_ / kDraftFile));

  std::error_code error;
  fs::remove_all(database_path(), error);  // What an earlier try began holds no job yet.
  JOIST_RETURN_IF_ERROR(CreatePrivateDirectory(database_path()));
  JOIST_ASSIGN_OR_RETURN(database_, OpenDatabase(database_path(), memory_bytes));
  JOIST_RETURN_IF_ERROR(database_->Write({.writes = {{kVersionKey, VersionLine()}}}));

  fs::rename(root_ / kDraftFile, root_ / kVersionFile, error);
  JOIST_RETURN_IF_ERROR(FileStatus("create", root_ / kVersionFile, error));
  return SyncPath(root_);
}

absl::Status StateDirectory::Reopen(uint64_t memory_bytes) {
  JOIST_RETURN_IF_ERROR(CheckVersion(root_ / kVersionFile));
  absl::Status lost = absl::DataLossError(
      Format("The database {} is missing or has been emptied. Restore the state directory from a "
             "copy, or name a new one.",
             database_path().string()));
  JOIST_RETURN_IF_ERROR(MakePrivate());
  if (std::error_code error; fs::is_empty(database_path(), error) || error) return lost;
  JOIST_ASSIGN_OR_RETURN(database_, OpenDatabase(database_path(), memory_bytes));
  JOIST_ASSIGN_OR_RETURN(const std::optional<std::string> version, database_->Get(kVersionKey));
  return version == VersionLine() ? absl::OkStatus() : lost;
}

absl::Status StateDirectory::MakePrivate() const {
  std::error_code error;
  fs::permissions(root_, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove,
                  error);
  return FileStatus("keep other users out of", root_, error);
}

}  // namespace joist::internal
