// The pipelines that integration/bench/streaming.py measures. Each runs with the server and its
// workers inside this process, and prints lines of the form "NAME VALUE".

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iostream>
#include <limits>
#include <map>
#include <string>
#include <thread>

#include "joist/joist.h"

namespace joist::bench {
namespace {

using std::chrono::seconds;
using Entry = std::pair<int64_t, int64_t>;

constexpr int64_t kKeys = 1000;
constexpr const char* kMetrics = "bench";

struct Settings {
  int64_t count = 0;
  int64_t span_ms = 1000;
  std::string directory;
};

// Workers are threads, so they share these with the thread that measures.
std::atomic<int64_t> timers_set = 0;
std::atomic<int64_t> beats_seen = 0;
std::atomic<bool> is_measured = false;

int64_t PeakKib() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  int64_t kib = 0;
  status >> kib;
  return kib;
}

// Lets the job settle, then prints the share of one core that the process uses during `span`.
void MeasureCpu(Duration span) {
  std::this_thread::sleep_for(span / 10);
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  const int64_t beats_before = beats_seen;
  std::this_thread::sleep_for(span);
  const double cpu = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  std::cout << "cores " << cpu / wall.count() << "\nbeats " << beats_seen - beats_before << "\n";
  is_measured = true;
}

int Report(const PipelineResult& result) {
  for (const char* name : {"events", "panes", "fired"}) {
    std::cout << name << " " << result.metrics.CounterTotal(kMetrics, name) << "\n";
  }
  std::cout << "peak_kib " << PeakKib() << "\n";
  return result.Report();
}

struct Tally {
  void operator()(const Entry& count) const {
    static const Counter events(kMetrics, "events");
    static const Counter panes(kMetrics, "panes");
    events.Add(count.second);
    panes.Add();
  }
};

// One event for each millisecond, counted by key and minute.
int Windows(const Pipeline& pipeline, const Settings& settings) {
  const Timestamp end = Timestamp::FromMillis(settings.count);
  pipeline | PeriodicImpulse(Duration(1)).StartingAt(Timestamp()).Until(end) |
      Map([](Timestamp time) { return time.millis() % kKeys; }) |
      WindowInto(FixedWindows{seconds(60)}) | Count() | ParDo(Tally());
  return Report(pipeline.Run());
}

// Moves the watermark and emits an element 50 times a second, until the measurement is over.
struct Heartbeat {
  static constexpr bool kIsUnbounded = true;

  static OffsetRange InitialRestriction(const Bytes& /*impulse*/) {
    return {0, std::numeric_limits<int64_t>::max()};
  }

  static Continuation Process(const Bytes& /*impulse*/, RestrictionTracker<OffsetRange>& tracker,
                              Emitter<Entry>& emit) {
    const int64_t beat = is_measured ? tracker.restriction().end : tracker.restriction().begin;
    if (!tracker.TryClaim(beat)) return Continuation::Stop();
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    emit.At(Timestamp() + std::chrono::duration_cast<Duration>(now), {beat % kKeys, 0});
    return Continuation::Resume(Duration(20));
  }

  static WatermarkPolicy Watermark() { return WatermarkPolicy::Monotonic(); }
};

// A value of 0 is a heartbeat. Any other sets a timer that only the end of the input fires.
struct SetDistantTimer {
  void Process(const Entry& entry) {
    if (entry.second == 0) {
      ++beats_seen;
      return;
    }
    timer.Set(Timestamp::EndOfGlobalWindow() - Duration(entry.second));
    ++timers_set;
  }

  static void OnTimer(int64_t /*key*/) {
    static const Counter fired(kMetrics, "fired");
    fired.Add();
  }

  EventTimer timer{"timer"};
};

int Timers(const Pipeline& pipeline, const Settings& settings) {
  const auto keys = pipeline | GenerateSequence(0, settings.count) |
                    Map([](int64_t key) { return Entry(key, key + 1); });
  pipeline | Impulse() | ParDo(Heartbeat()) | Flatten(keys) | ParDo(SetDistantTimer());
  const std::jthread measuring([&](const std::stop_token& stop) {
    // Timers are stored after they are set. A steady pulse shows that the stage has caught up.
    for (int steady = 0; steady < 5;) {
      if (stop.stop_requested()) return;
      const int64_t before = beats_seen;
      std::this_thread::sleep_for(Duration(200));
      steady = timers_set >= settings.count && beats_seen > before ? steady + 1 : 0;
    }
    MeasureCpu(Duration(settings.span_ms));
  });
  return Report(pipeline.Run());
}

// Counts the lines of a directory's files by the minute, and looks for more each second.
int Idle(const Pipeline& pipeline, const Settings& settings) {
  const Duration span(settings.span_ms);
  pipeline | ReadText(settings.directory + "/*").Watching(seconds(1), span * 12 / 10) |
      Map([](std::string_view line) { return std::ssize(line); }) |
      WindowInto(FixedWindows{seconds(60)}) | Count() | ParDo(Tally());
  std::jthread measuring(MeasureCpu, span);
  const PipelineResult result = pipeline.Run();
  measuring.join();
  return Report(result);
}

int Main(int argc, char** argv) {
  const std::map<std::string, int (*)(const Pipeline&, const Settings&)> workloads = {
      {"windows", Windows}, {"timers", Timers}, {"idle", Idle}};
  std::string name;
  Settings settings;
  OptionParser parser("Runs one of the pipelines that integration/bench/streaming.py measures.");
  parser.Required("workload", name, "windows, timers or idle");
  parser.Optional("count", settings.count, "windows: the events. timers: the pending timers");
  parser.Optional("span_ms", settings.span_ms, "timers, idle: how long CPU time is measured");
  parser.Optional("directory", settings.directory, "idle: the directory to watch");
  const Pipeline pipeline(parser.Parse(argc, argv));
  if (!workloads.contains(name)) {
    std::cerr << "There is no workload '" << name << "'. Run with --help for the list.\n";
    return EXIT_FAILURE;
  }
  if (!pipeline.options().job_endpoint.empty() || !pipeline.options().environment_type.empty()) {
    std::cerr << "It measures its own process: leave out --job_endpoint and --environment_type.\n";
    return EXIT_FAILURE;
  }
  return workloads.at(name)(pipeline, settings);
}

}  // namespace
}  // namespace joist::bench

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  return joist::bench::Main(argc, argv);
}
