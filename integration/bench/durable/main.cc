// The pipelines that integration/bench/durability.py measures. Each runs with the server and its
// workers inside this process, and prints lines of the form "NAME VALUE".

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <mutex>
#include <random>
#include <string>
#include <vector>

#include "joist/joist.h"

namespace joist::bench {
namespace {

using Record = std::pair<int64_t, int64_t>;

int64_t NowMicros() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

// Workers are threads, so they share these with main().
std::mutex latency_mutex;
std::vector<int64_t> latencies;  // In microseconds. Guarded by latency_mutex.
std::atomic<int64_t> values_stored = 0;
std::atomic<int64_t> values_checked = 0;

// Record i is due at a fixed time, whether or not the pipeline keeps up, and carries that time.
struct Arrivals {
  static constexpr bool kIsUnbounded = true;
  static constexpr int64_t kKeys = 1000;
  static constexpr int64_t kMicrosApart = 100;

  OffsetRange InitialRestriction(const Bytes& /*impulse*/) const { return {0, count}; }

  static Continuation Process(const Bytes& /*impulse*/, RestrictionTracker<OffsetRange>& tracker,
                              Emitter<Record>& emit) {
    static const int64_t start = NowMicros();
    const int64_t due_count = (NowMicros() - start) / kMicrosApart + 1;
    for (int64_t i = tracker.restriction().begin; i < due_count; ++i) {
      if (!tracker.TryClaim(i)) return Continuation::Stop();
      emit({i % kKeys, start + i * kMicrosApart});
    }
    return Continuation::Resume(Duration(0));
  }

  int64_t count = 0;
};

// Reads and writes its key's state, and then notes how long ago the record was due.
struct CountAndTime {
  void Process(const Record& record) {
    seen.Write(seen.Read().value_or(0) + 1);
    const std::lock_guard lock(latency_mutex);
    latencies.push_back(NowMicros() - record.second);
  }

  ValueState<int64_t> seen{"seen"};
};

int Latency(const Pipeline& pipeline, int64_t count) {
  pipeline | Impulse() | ParDo(Arrivals{count}) | ParDo(CountAndTime());
  const PipelineResult result = pipeline.Run();

  const std::lock_guard lock(latency_mutex);
  std::cout << "records " << latencies.size() << "\n";
  latencies.erase(latencies.begin(), latencies.begin() + std::ssize(latencies) / 10);  // Warm-up.
  std::sort(latencies.begin(), latencies.end());
  for (const size_t percent : {50, 95, 99}) {
    if (!latencies.empty()) {
      std::cout << "p" << percent << "_us " << latencies[latencies.size() * percent / 100] << "\n";
    }
  }
  return result.Report();
}

// Bytes that do not compress, and that only this key has.
std::string ValueOf(int64_t key) {
  constexpr size_t kValueBytes = 10'000;
  std::minstd_rand random(key + 1);
  std::string value(kValueBytes, '\0');
  for (char& byte : value) byte = static_cast<char>(random() >> 8);
  return value;
}

// Yields (key, 0) once for each key. After that it yields (key, 1) for scattered keys, for ever.
struct StoreThenCheck {
  static constexpr bool kIsUnbounded = true;
  static constexpr int64_t kRecordsAtOnce = 200;
  static constexpr int64_t kStride = 7919;

  static OffsetRange InitialRestriction(const Bytes& /*impulse*/) {
    return {0, std::numeric_limits<int64_t>::max()};
  }

  Continuation Process(const Bytes& /*impulse*/, RestrictionTracker<OffsetRange>& tracker,
                       Emitter<Record>& emit) const {
    const int64_t begin = tracker.restriction().begin;
    for (int64_t i = begin; i < begin + kRecordsAtOnce; ++i) {
      if (!tracker.TryClaim(i)) return Continuation::Stop();
      emit(i < keys ? Record(i, 0) : Record(i * kStride % keys, 1));
    }
    return Continuation::Resume(Duration(50));
  }

  int64_t keys = 0;
};

// Reports each thousandth value that it finds as it was stored, and ends the process at any other.
struct KeepValue {
  void Process(const Record& record) {
    constexpr int64_t kChecksPerReport = 1000;
    if (record.second == 0) {
      value.Write(ValueOf(record.first));
      ++values_stored;
    } else if (value.Read() != ValueOf(record.first)) {
      std::cerr << "The state of key " << record.first << " is wrong.\n";
      std::_Exit(EXIT_FAILURE);
    } else if (++values_checked % kChecksPerReport == 0) {
      std::cout << "stored " + std::to_string(values_stored) + "\n" << std::flush;
    }
  }

  ValueState<std::string> value{"value"};
};

int LargeState(const Pipeline& pipeline, int64_t keys) {
  pipeline | Impulse() | ParDo(StoreThenCheck{keys}) | ParDo(KeepValue());
  return pipeline.Run().Report();
}

int Main(int argc, char** argv) {
  std::string name;
  int64_t count = 0;
  OptionParser parser("Runs one of the pipelines that integration/bench/durability.py measures.");
  parser.Required("workload", name, "latency or state");
  parser.Required("count", count, "latency: the records. state: the keys, of 10 kB each");
  const Pipeline pipeline(parser.Parse(argc, argv));
  if (name == "latency") return Latency(pipeline, count);
  if (name == "state") return LargeState(pipeline, count);
  std::cerr << "There is no workload '" << name << "'. Run with --help for the list.\n";
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace joist::bench

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  return joist::bench::Main(argc, argv);
}
