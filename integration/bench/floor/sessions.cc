// Each thread grows one open session per user; the resulting fragments are then
// partitioned by user, sorted and merged. Correct for any order of events.

#include <tuple>

#include <boost/unordered/unordered_flat_map.hpp>

#include "common.h"

namespace bench {
namespace {

constexpr int64_t kGapMs = 30 * 60'000;

struct Session {
  // Absorbs `other` if it is the same user's and the two overlap.
  bool TryMerge(const Session& other) {
    if (user != other.user || other.start >= end || start >= other.end) return false;
    start = std::min(start, other.start);
    end = std::max(end, other.end);
    count += other.count;
    sum += other.sum;
    return true;
  }

  int64_t user, start, end, count, sum;
};

void CollectFragments(Reader& reader, Partitions<Session>& fragments) {
  // Closing every open session now and then keeps this table in cache.
  constexpr size_t kMaxOpen = 200'000;
  boost::unordered_flat_map<int64_t, Session> open;
  const auto close = [&](const Session& session) {
    fragments[PartitionOf(session.user)].push_back(session);
  };
  const auto close_all = [&] {
    for (const auto& [user, session] : open) close(session);
    open.clear();
  };

  std::vector<Session> events;
  for (Block block; reader.Next(block); events.clear()) {
    for (Fields fields(block); !fields.Done();) {
      const int64_t user = fields.Int();
      fields.SkipPast(',');
      const int64_t time = fields.Int();
      events.push_back({user, time, time + kGapMs, 1, fields.Int()});
    }
    for (const Session& event : events) {
      const auto [it, inserted] = open.try_emplace(event.user, event);
      if (!inserted && !it->second.TryMerge(event)) {
        close(it->second);
        it->second = event;
      }
    }
    if (open.size() > kMaxOpen) close_all();
  }
  close_all();
}

void WriteSessions(std::vector<Session>& fragments, Writer& out) {
  std::ranges::sort(fragments, [](const Session& a, const Session& b) {
    return std::tie(a.user, a.start) < std::tie(b.user, b.start);
  });
  for (auto it = fragments.begin(); it != fragments.end();) {
    Session s = *it++;
    while (it != fragments.end() && s.TryMerge(*it)) ++it;
    out.Line(s.user, ",", s.start, ",", s.end, ",", s.count, ",", s.sum);
  }
}

void Run(const Args& args) {
  Reader reader(args.input);
  std::array<Partitions<Session>, kThreads> fragments;
  InParallel([&](int thread) { CollectFragments(reader, fragments[thread]); });
  InParallel([&](int thread) {
    Writer out(args.output, thread);
    std::vector<Session> partition;
    for (int p = thread; p < kPartitions; p += kThreads) {
      partition.clear();
      for (const auto& from : fragments) {
        partition.insert(partition.end(), from[p].begin(), from[p].end());
      }
      WriteSessions(partition, out);
    }
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { bench::Run({argc, argv}); }
