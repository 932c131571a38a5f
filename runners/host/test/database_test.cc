// The real database, on real files.
#include "joist/host/database.h"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <string>

#include "catch.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;
using test::HasText;
using Rows = std::map<std::string, std::string>;

class DatabaseFiles {
 public:
  DatabaseFiles() {
    std::string pattern = fs::temp_directory_path() / "joist-database-XXXXXX";
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    directory_ = pattern;
  }
  ~DatabaseFiles() { fs::remove_all(directory_); }

  absl::StatusOr<std::unique_ptr<Database>> TryOpen() const { return OpenDatabase(directory_, 0); }

  std::unique_ptr<Database> Open() const {
    absl::StatusOr<std::unique_ptr<Database>> database = TryOpen();
    REQUIRE(database.status() == absl::OkStatus());
    return *std::move(database);
  }

  // Each row is a batch of its own.
  void Write(const Rows& rows) const {
    const std::unique_ptr<Database> database = Open();
    for (const auto& [key, value] : rows) REQUIRE(database->Write({.writes = {{key, value}}}).ok());
  }

  absl::StatusOr<Rows> Read() const {
    const absl::StatusOr<std::unique_ptr<Database>> database = TryOpen();
    if (!database.ok()) return database.status();
    Rows rows;
    absl::Status status =
        (*database)->Scan("", "~", [&](std::string_view key, std::string_view value) {
          return rows.emplace(key, value).second;
        });
    if (!status.ok()) return status;
    return rows;
  }

  fs::path Largest(const std::string& suffix) const {
    fs::path largest;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory_)) {
      const bool is_larger = largest.empty() || entry.file_size() > fs::file_size(largest);
      if (entry.path().string().ends_with(suffix) && is_larger) largest = entry.path();
    }
    REQUIRE_FALSE(largest.empty());
    return largest;
  }

  uint64_t bytes() const {
    uint64_t bytes = 0;
    for (const auto& entry : fs::directory_iterator(directory_)) bytes += entry.file_size();
    return bytes;
  }

  const fs::path& directory() const { return directory_; }

 private:
  fs::path directory_;
};

std::string Noise(size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::string noise(size, '\0');
  for (char& byte : noise) byte = static_cast<char>(random());
  return noise;
}

void FlipByte(const fs::path& path, uint64_t offset) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const int byte = file.seekg(static_cast<std::streamoff>(offset)).get();
  file.seekp(static_cast<std::streamoff>(offset)).put(static_cast<char>(byte ^ 1));
}

// While it lives, no file of this process grows past `bytes`.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : earlier_handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    REQUIRE(getrlimit(RLIMIT_FSIZE, &earlier_) == 0);
    const rlimit limit{bytes, earlier_.rlim_max};
    REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &earlier_);
    std::signal(SIGXFSZ, earlier_handler_);
  }

 private:
  const sighandler_t earlier_handler_;
  rlimit earlier_{};
};

Rows SomeRows() { return {{"a", Noise(500, 1)}, {"b", Noise(500, 2)}, {"c", Noise(500, 3)}}; }

TEST_CASE("a batch erases prefixes first, and is there when the database is opened again") {
  const DatabaseFiles files;
  files.Write({{"a1", "x"}, {"a\xff", "x"}, {"b1", "x"}, {"c", "x"}});
  REQUIRE(files.Open()->Write({{"a"}, {{"a2", "y"}, {"c", std::nullopt}}}).ok());

  CHECK(files.Read().value_or(Rows()) == Rows{{"a2", "y"}, {"b1", "x"}});
}

TEST_CASE("a torn tail that was never synced is dropped, and all before it stays") {
  const DatabaseFiles files;
  files.Write(SomeRows());
  const fs::path mark = files.directory() / "SYNCED";
  const fs::path earlier_mark = files.directory() / "earlier";
  fs::copy_file(mark, earlier_mark);
  files.Write({{"d", Noise(500, 4)}});
  fs::rename(earlier_mark, mark);

  const fs::path log = files.Largest(".log");
  if (GENERATE(false, true)) {
    fs::resize_file(log, fs::file_size(log) - 100);
  } else {
    FlipByte(log, fs::file_size(log) - 100);
  }
  CHECK(files.Read().value_or(Rows()) == SomeRows());
}

TEST_CASE("a log that has lost a synced batch is refused, and left as it is") {
  const DatabaseFiles files;
  files.Write(SomeRows());
  const fs::path log = files.Largest(".log");
  SECTION("cut short") { fs::resize_file(log, fs::file_size(log) - 100); }
  SECTION("damaged in the middle") { FlipByte(log, fs::file_size(log) / 2); }
  SECTION("removed") { fs::remove(log); }
  SECTION("without the file that leads to it") { fs::remove(files.directory() / "CURRENT"); }
  const uint64_t bytes = files.bytes();

  const absl::Status status = files.Read().status();

  CHECK(absl::IsDataLoss(status));
  CHECK_THAT(status.ToString(), HasText(files.directory().string() + " is damaged"));
  CHECK(files.bytes() == bytes);
}

TEST_CASE("a damaged or missing table is named") {
  const DatabaseFiles files;
  files.Write(SomeRows());
  files.Open();  // This turns the log into a table.
  const fs::path table = files.Largest(".sst");
  if (GENERATE(false, true)) {
    FlipByte(table, 100);
  } else {
    fs::remove(table);
  }

  const absl::Status status = files.Read().status();

  CHECK(absl::IsDataLoss(status));
  CHECK_THAT(status.ToString(), HasText(table.stem().string()));
}

TEST_CASE("a disk that is full at the first write takes writes again once it has room") {
  const DatabaseFiles files;
  {
    const std::unique_ptr<Database> database = files.Open();
    const absl::Status refusal = [&] {
      const FileSizeLimit limit(1'000);
      return database->Write({.writes = {{"a", Noise(5'000, 1)}}});
    }();
    REQUIRE(absl::IsResourceExhausted(refusal));

    CHECK(database->Write({.writes = {{"b", "x"}}}) == absl::OkStatus());
  }
  CHECK(files.Read().value_or(Rows()) == Rows{{"b", "x"}});
}

TEST_CASE("a log that is deleted to make room is missed") {
  const DatabaseFiles files;
  const std::unique_ptr<Database> database = files.Open();
  REQUIRE(database->Write({.writes = {{"a", "x"}}}) == absl::OkStatus());
  fs::remove(files.Largest(".log"));
  {
    const FileSizeLimit limit(1'000);
    REQUIRE_FALSE(database->Write({.writes = {{"b", Noise(5'000, 1)}}}).ok());
  }

  CHECK(absl::IsDataLoss(database->Write({.writes = {{"c", "x"}}})));
  CHECK(absl::IsDataLoss(database->Get("a").status()));
}

TEST_CASE("a disk that fills again and again loses no batch that was accepted") {
  const unsigned seed =
      GENERATE(range(0U, std::getenv("JOIST_FULL_TESTS") == nullptr ? 20U : 300U));
  CAPTURE(seed);
  constexpr rlim_t kAmpleRoom = rlim_t{1} << 30;
  std::mt19937 random(seed);
  const DatabaseFiles files;
  std::unique_ptr<Database> database = files.Open();
  Rows accepted;
  const auto write = [&](rlim_t room) {
    const std::string key = std::to_string(random());
    const std::string value = Noise(random() % 2 == 0 ? 100 : random() % 400'000, random());
    const FileSizeLimit limit(room);
    absl::Status status = database->Write({.writes = {{key, value}}});
    if (status.ok()) accepted[key] = value;
    return status;
  };

  for (int outage = 0; outage < 3; ++outage) {
    const rlim_t room = random() % 3 == 0 ? 0 : random() % 200'000;
    for (unsigned writes = 1 + random() % 4; writes > 0; --writes) {
      const absl::Status status = write(room);
      CAPTURE(status);
      REQUIRE((status.ok() || absl::IsResourceExhausted(status)));
    }
    for (const auto& [key, value] : accepted) REQUIRE(database->Get(key).value_or("") == value);
    // A compaction that met the full disk is reported by the next write.
    if (!write(kAmpleRoom).ok()) REQUIRE(write(kAmpleRoom) == absl::OkStatus());
  }

  database.reset();
  const absl::StatusOr<Rows> found = files.Read();
  REQUIRE(found.status() == absl::OkStatus());
  CHECK(std::ranges::includes(*found, accepted));
}

TEST_CASE("erasing a prefix gives its space back") {
  const DatabaseFiles files;
  Rows rows;
  for (unsigned i = 0; i < 8; ++i) rows["job" + std::to_string(i)] = Noise(512 << 10, i);
  files.Write(rows);
  const uint64_t before = files.bytes();

  REQUIRE(files.Open()->Write({.erased_prefixes = {"job"}}).ok());

  CHECK(files.bytes() < before / 10);
}

}  // namespace
}  // namespace joist::internal
