// Jobs over the numbers from 0, whose progress a test can watch and hold. Each step of note appends
// "STEP VALUE" to the trace file. integration/python/support/durable_jobs.py has their results.

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>

#include <joist/joist.h>

#include "revision.h"

namespace {

using Keyed = std::pair<int64_t, int64_t>;

constexpr int64_t kKeys = 7;
constexpr int64_t kGroups = 200;
constexpr int64_t kNumbersPerBundle = 20;
constexpr std::chrono::milliseconds kGatePause(20);
constexpr std::chrono::hours kWindow(1);

struct Flags {
  std::string job = "tally";
  int64_t count = 100;
  std::string trace;
  std::string gate;
  std::string output;
  int64_t pause_us = 0;
  int64_t padding = 0;
  int64_t fail_at = -1;
  std::string tally_name = "Tally";
};

void Note(const Flags& flags, const std::string& step, const std::string& value) {
  std::ofstream(flags.trace, std::ios::app) << step + " " + value + "\n";
  std::this_thread::sleep_for(std::chrono::microseconds(flags.pause_us));
}

// Emits only numbers below the one in the gate file, while there is such a file.
template <bool kUnbounded>
struct MakeNumbers {
  static constexpr bool kIsUnbounded = kUnbounded;

  joist::OffsetRange InitialRestriction(const joist::Bytes& /*impulse*/) const {
    return {0, flags.count};
  }

  joist::Continuation Process(const joist::Bytes& /*impulse*/,
                              joist::RestrictionTracker<joist::OffsetRange>& tracker,
                              joist::Emitter<int64_t>& emit) const {
    int64_t limit = flags.count + 1;
    if (std::ifstream gate(flags.gate); gate) gate >> limit;
    const int64_t first = tracker.restriction().begin;
    for (int64_t number = first; number < first + kNumbersPerBundle; ++number) {
      if (number >= limit) return joist::Continuation::Resume(kGatePause);
      if (!tracker.TryClaim(number)) return joist::Continuation::Stop();
      Note(flags, "made", std::to_string(number));
      emit.At(joist::Timestamp::FromMillis(number), number);
    }
    return joist::Continuation::Resume();
  }

  Flags flags;
};

// After a Reshuffle, and with strong productions, it sees only what is durable.
struct See {
  int64_t operator()(int64_t number) const {
    static const joist::Counter kSeen("durable", "seen");
    kSeen.Add();
    Note(flags, "seen", std::to_string(number));
    return number;
  }

  Flags flags;
};

struct SumGroup {
  std::string operator()(const std::pair<int64_t, joist::Iterable<int64_t>>& group) const {
    int64_t sum = 0;
    for (const int64_t number : group.second) sum += number;
    Note(flags, "summed", std::to_string(group.first));
    return "group " + std::to_string(group.first) + ": " + std::to_string(sum);
  }

  Flags flags;
};

// Each build weighs the numbers that it gets by its revision.
struct Tally {
  void Process(const Keyed& keyed, joist::Emitter<std::string>& /*totals*/,
               joist::Emitter<int64_t>& tallied) {
    if (keyed.second == flags.fail_at) throw std::runtime_error("this number is not welcome");
    total.Write(total.Read().value_or(0) + keyed.second * Revision());
    end.Set(joist::Timestamp() + kWindow - joist::Duration(1));
    tallied(keyed.second);
  }

  void OnTimer(int64_t key, joist::Emitter<std::string>& totals) const {
    totals("key " + std::to_string(key) + ": " + std::to_string(total.Read().value()));
  }

  Flags flags;
  joist::ValueState<int64_t> total{"total"};
  joist::EventTimer end{"end"};
};

struct Pad {
  std::pair<int64_t, std::string> operator()(int64_t number) const {
    return {number, std::string(static_cast<size_t>(bytes), static_cast<char>(number))};
  }

  int64_t bytes = 0;
};

// Its input waits in blocks until the side input is complete, at the end of the job.
struct Place {
  std::string operator()(const std::pair<int64_t, std::string>& padded,
                         const joist::Iterable<std::string>& totals) const {
    const bool is_intact = padded == Pad{padding}(padded.first);
    return "number " + std::to_string(padded.first) + (is_intact ? "" : " is damaged") + " of " +
           std::to_string(totals.ToVector().size()) + " keys";
  }

  int64_t padding = 0;
};

struct Report {
  std::string operator()(std::string_view line) const {
    Note(flags, "result", std::string(line));
    return std::string(line);
  }

  Flags flags;
};

// Gives each number a ticket that no other attempt would.
struct Draw {
  Keyed operator()(int64_t number) const {
    const int64_t ticket = std::random_device()();
    Note(flags, "drew", std::to_string(getpid()) + " " + std::to_string(number));
    return {ticket, number};
  }

  Flags flags;
};

// Runs once the side inputs are complete, and waits with number 0 while there is a gate file.
struct Award {
  void Process(const std::pair<int64_t, joist::Iterable<int64_t>>& holders,
               joist::Emitter<std::string>& emit, const joist::Iterable<std::string>& /*register*/,
               int64_t total) const {
    for (const int64_t number : holders.second) {
      if (number == 0) Note(flags, "waiting", std::to_string(getpid()));
      while (number == 0 && std::filesystem::exists(flags.gate)) {
        std::this_thread::sleep_for(kGatePause);
      }
      emit("award " + std::to_string(number) + " " + std::to_string(holders.first));
      if (number == 0) emit("total " + std::to_string(total));
    }
  }

  Flags flags;
};

struct Describe {
  std::string operator()(const Keyed& ticket) const {
    return kind + " " + std::to_string(ticket.second) + " " + std::to_string(ticket.first);
  }

  std::string kind;
};

// Two shuffles, a side input and a sink of their own get the same random tickets, and must agree on
// them.
void AddLotteryJob(const joist::Pipeline& pipeline, const Flags& flags) {
  const auto tickets =
      pipeline | joist::Impulse() | joist::Named("Make", joist::ParDo(MakeNumbers<false>{flags})) |
      joist::Named("Deal", joist::Reshuffle()) | joist::Named("Draw", joist::Map(Draw{flags}));
  tickets | joist::Named("Copy", joist::Map(Describe{"copy"})) |
      joist::Named("WriteCopies", joist::WriteText(flags.output + "/part-copies"));
  const auto entries =
      tickets | joist::Reshuffle() | joist::Named("Enter", joist::Map(Describe{"entry"}));
  const auto total = tickets | joist::Keys() | joist::CombineGlobally(joist::Sum());
  const auto awards =
      tickets | joist::GroupByKey() |
      joist::Named("Award", joist::ParDo(Award{flags}, AsIterable(entries), AsSingleton(total)));
  entries | joist::Flatten(awards) | joist::WriteText(flags.output + "/part");
}

void AddBatchJob(const joist::Pipeline& pipeline, const Flags& flags) {
  const auto numbers = pipeline | joist::Impulse() |
                       joist::Named("Make", joist::ParDo(MakeNumbers<false>{flags})) |
                       joist::Reshuffle() | joist::Named("See", joist::Map(See{flags}));
  const auto copies =
      numbers | joist::Named("Copy", joist::Map([](int64_t n) { return std::to_string(n); }));
  const auto sums =
      numbers | joist::Named("Key", joist::Map([](int64_t n) { return Keyed(n % kGroups, n); })) |
      joist::GroupByKey() | joist::Named("Sum", joist::Map(SumGroup{flags}));
  copies | joist::Named("WriteCopies", joist::WriteText(flags.output + "/copies/part"));
  sums | joist::Named("WriteSums", joist::WriteText(flags.output + "/sums/part").WithShards(20));
}

void AddTallyJob(const joist::Pipeline& pipeline, const Flags& flags) {
  const auto [totals, tallied] =
      pipeline | joist::Impulse() | joist::Named("Make", joist::ParDo(MakeNumbers<true>{flags})) |
      joist::WindowInto(joist::FixedWindows(kWindow)) |
      joist::Named("Key", joist::Map([](int64_t n) { return Keyed(n % kKeys, n); })) |
      joist::Named(flags.tally_name, joist::ParDo(Tally{flags}));
  const auto places = tallied | joist::Reshuffle() | joist::Named("See", joist::Map(See{flags})) |
                      joist::Named("Pad", joist::Map(Pad{flags.padding})) |
                      joist::Named("Place", joist::Map(Place{flags.padding}, AsIterable(totals)));
  const auto lines =
      totals | joist::Flatten(places) | joist::Named("Report", joist::Map(Report{flags}));
  if (!flags.output.empty()) lines | joist::WriteText(flags.output + "/part");
}

}  // namespace

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  Flags flags;
  joist::OptionParser parser("Runs a job whose progress a test can watch and hold.");
  parser.Optional("job", flags.job, "batch, lottery or tally");
  parser.Optional("count", flags.count, "How many numbers to make");
  parser.Required("trace", flags.trace, "The file to which the steps append");
  parser.Optional("gate", flags.gate, "A file with the number at which to wait");
  parser.Optional("output", flags.output, "The directory for the results");
  parser.Optional("pause_us", flags.pause_us, "How long each traced step takes");
  parser.Optional("padding", flags.padding, "Bytes that wait with each number");
  parser.Optional("fail_at", flags.fail_at, "A number on which Tally throws");
  parser.Optional("tally_name", flags.tally_name, "The name of the transform that has state");

  const joist::Pipeline pipeline(parser.Parse(argc, argv, {.job_name = "numbers"}));
  const std::map<std::string, void (*)(const joist::Pipeline&, const Flags&)> jobs = {
      {"batch", AddBatchJob}, {"lottery", AddLotteryJob}, {"tally", AddTallyJob}};
  jobs.at(flags.job)(pipeline, flags);
  return pipeline.Run().Report();
}
