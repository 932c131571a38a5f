// Runs one Nexmark query, and prints a digest of its results and the time that it took, as JSON.

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <utility>

#include <absl/time/time.h>

#include "digest.h"
#include "joist/joist.h"
#include "naive.h"
#include "queries.h"
#include "source.h"

namespace joist::nexmark {
namespace {

constexpr int kLoggingQuery = 10;

void Report(const Digest& digest) {
  static const Counter results("nexmark", "results");
  static const Counter checksum("nexmark", "checksum");
  results.Add(digest.results);
  checksum.Add(digest.checksum);
}

Digest Reported(const MetricResults& metrics) {
  return {metrics.CounterTotal("nexmark", "results"), metrics.CounterTotal("nexmark", "checksum")};
}

// Digests the results, and reports once for each bundle.
template <typename T>
struct Tally {
  void Process(const T& result) { digest->Add(result); }
  void FinishBundle() { Report(std::exchange(*digest, {})); }

  Transient<Digest> digest;
};

// Digests each counted bid by itself, so that it does not matter when the panes fired.
struct TallyBids {
  void Process(const Amount& bids) {
    for (int64_t i = 0; i < bids.amount; ++i) digest->Add(bids.id);
  }
  void FinishBundle() { Report(std::exchange(*digest, {})); }

  Transient<Digest> digest;
};

template <typename T>
void Check(const PCollection<T>& results) {
  results | ParDo(Tally<T>());
}

PCollection<Amount> FinalPanes(const PCollection<Amount>& results) {
  return results |
         FlatMap([](const Amount& result, const ElementInfo& info, Emitter<Amount>& emit) {
           if (info.pane.is_last) emit(result);
         });
}

void ApplyQuery(int query, const Events& events, const std::filesystem::path& log_dir) {
  switch (query) {
    case 0:
      return Check(PassThrough(events));
    case 1:
      return Check(ConvertCurrency(events));
    case 2:
      return Check(SelectBids(events));
    case 3:
      return Check(SuggestLocalItems(events));
    case 4:
      return Check(AverageByCategory(events));
    case 5:
      return Check(FindHotItems(events));
    case 6:
      return Check(FinalPanes(AverageBySeller(events)));
    case 7:
      return Check(FindHighestBids(events));
    case 8:
      return Check(MonitorNewUsers(events));
    case 9:
      return Check(FindWinningBids(events));
    case 10:
      return LogToFiles(events, log_dir / "log");
    case 11:
      return Check(CountBySession(events));
    default:
      return CountByProcessingTime(events) | ParDo(TallyBids());
  }
}

// The files are named log-START-END-...
Digest DigestLogs(const std::filesystem::path& log_dir) {
  Digest digest;
  for (const auto& entry : std::filesystem::directory_iterator(log_dir)) {
    const std::string name = entry.path().filename();
    absl::Time start;
    if (!absl::ParseTime("log-%E4Y%m%dT%H%M%E*S", name.substr(0, name.find('Z')), &start,
                         nullptr)) {
      continue;
    }
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) digest.Add(absl::ToUnixMillis(start), line);
  }
  return digest;
}

struct Times {
  static Times Now() {
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now().time_since_epoch();
    return {wall.count(), static_cast<double>(std::clock()) / CLOCKS_PER_SEC};
  }

  double wall_s = 0;
  double cpu_s = 0;
};

void Print(const Digest& digest, const Times& start, const Times& end) {
  std::cout << R"({"results": )" << digest.results << R"(, "checksum": )" << digest.checksum
            << R"(, "wall_s": )" << end.wall_s - start.wall_s << R"(, "cpu_s": )"
            << end.cpu_s - start.cpu_s << "}\n";
}

int Main(int argc, char** argv) {
  int query = 0;
  Generator generator;
  bool is_stream = false;
  bool is_naive = false;
  std::string log_dir;
  OptionParser parser("Runs one of the queries that integration/bench/nexmark.py times.");
  parser.Required("query", query, "From 0 to 12");
  parser.Required("events", generator.count, "How many events there are");
  parser.Optional("seed", generator.seed, "The seed of the events");
  parser.Optional("stream", is_stream, "Make the events an unbounded collection");
  parser.Optional("naive", is_naive, "Compute the results without a pipeline");
  parser.Required("log_dir", log_dir, "An empty directory, for the files of query 10");
  const Pipeline pipeline(parser.Parse(argc, argv));
  if (query < 0 || query >= kQueries || generator.count < 1) {
    std::cerr << "--query must be from 0 to 12, and --events at least 1.\n";
    return EXIT_FAILURE;
  }

  const Times start = Times::Now();
  if (is_naive) {
    const Digest digest = ComputeNaively(query, generator);
    Print(digest, start, Times::Now());
    return EXIT_SUCCESS;
  }
  ApplyQuery(query, pipeline | GenerateEvents{generator, is_stream}, log_dir);
  const PipelineResult result = pipeline.Run();
  const Times end = Times::Now();
  if (result.state == PipelineResult::State::kDone) {
    Print(query == kLoggingQuery ? DigestLogs(log_dir) : Reported(result.metrics), start, end);
  }
  return result.Report();
}

}  // namespace
}  // namespace joist::nexmark

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  return joist::nexmark::Main(argc, argv);
}
