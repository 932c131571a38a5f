#include <array>
#include <chrono>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "engines.h"
#include "joist/io/csv.h"
#include "joist/transforms/create.h"
#include "surroundings.h"

namespace joist::test {
namespace {

struct Entry {
  static constexpr std::array kFieldNames{"number", "text"};

  int64_t number = 0;
  std::string text;
};

// The embedded harness runs in this process.
std::mutex mutex;
std::multiset<int64_t> numbers_read;        // Guarded by mutex.
std::set<std::thread::id> reading_threads;  // Guarded by mutex.

// Slow until the runner has split the piece, and another worker has the rest.
struct SlowWhileAlone {
  void Process(const Entry& entry) const {
    std::unique_lock lock(mutex);
    numbers_read.insert(entry.number);
    reading_threads.insert(std::this_thread::get_id());
    if (reading_threads.size() > 1) return;
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
};

TEST_CASE("a piece of CSV that is split inside its quotes gives each row once") {
  std::string text = "number,text\n";
  std::multiset<int64_t> expected;
  for (int64_t number = 0; number < 1000; ++number) {
    text += std::to_string(number) + ",\"\n-1,decoy\n-1,decoy\n-1,decoy\n\"\n";
    expected.insert(number);
  }
  const ScratchDirectory files;
  const Pipeline pipeline({.parallelism = 2});
  pipeline | ReadCsv<Entry>(files.Write("entries", text)) | ParDo(SlowWhileAlone());

  CheckSucceeds(pipeline);
  CHECK(reading_threads.size() > 1);
  CHECK(numbers_read == expected);
}

TEST_CASE("WriteCsv guards a formula unless it is told not to") {
  const ScratchDirectory files;
  const Pipeline pipeline;
  const PCollection<Entry> entries = pipeline | Create(std::vector<Entry>{{1, "=A1"}});
  entries | WriteCsv(files / "guarded").WithShards(1);
  entries | WriteCsv(files / "plain").WithShards(1).WithoutFormulaGuard();

  CheckSucceeds(pipeline);
  CHECK(ContentsOf(files / "guarded-00000-of-00001.csv") == "number,text\n1,'=A1\n");
  CHECK(ContentsOf(files / "plain-00000-of-00001.csv") == "number,text\n1,=A1\n");
}

}  // namespace
}  // namespace joist::test
