// Threads count blocks into 10 s panes, then take turns, in file order, to move
// one sliding window forward. Memory holds only the panes of open windows.

#include <atomic>
#include <limits>
#include <map>

#include <boost/unordered/unordered_flat_map.hpp>

#include "common.h"

namespace bench {
namespace {

constexpr int64_t kSlideMs = 10'000;
constexpr int64_t kPanesPerWindow = 6;
constexpr int64_t kDisorderMs = 5'000;

using Counts = boost::unordered_flat_map<int64_t, int64_t>;  // By item.
using Panes = std::map<int64_t, Counts>;                     // By timestamp / kSlideMs.

class SlidingWindow {
 public:
  explicit SlidingWindow(Writer& out) : out_(out) {}

  void Add(Panes& panes) {
    if (panes.begin()->first < next_) Die("event behind the watermark");
    panes_.merge(panes);  // Leaves behind the panes that we already have.
    for (const auto& [pane, counts] : panes) {
      Counts& ours = panes_[pane];
      for (const auto& [item, n] : counts) ours[item] += n;
    }
  }

  // Emits every window that ends at or before the watermark.
  void Advance(int64_t watermark) {
    while (!panes_.empty()) {
      const int64_t pane = std::max(next_, panes_.begin()->first);
      if ((pane + 1) * kSlideMs > watermark) return;
      EmitWindowEndingWith(pane);
      next_ = pane + 1;
    }
  }

 private:
  void EmitWindowEndingWith(int64_t pane) {
    if (const auto newest = panes_.find(pane); newest != panes_.end()) {
      for (const auto& [item, n] : newest->second) totals_[item] += n;
    }
    int64_t best = 0, best_count = 0;
    for (const auto& [item, n] : totals_) {
      if (n > best_count || (n == best_count && item < best)) {
        best = item;
        best_count = n;
      }
    }
    out_.Line((pane + 1) * kSlideMs, ",", best, ",", best_count);
    if (const auto oldest = panes_.extract(pane - kPanesPerWindow + 1)) {
      for (const auto& [item, n] : oldest.mapped()) {
        const auto total = totals_.find(item);
        total->second -= n;
        if (total->second == 0) totals_.erase(total);
      }
    }
  }

  Writer& out_;
  Panes panes_;
  Counts totals_;     // The sum of the panes before next_.
  int64_t next_ = 0;  // The first pane that is still open.
};

void Run(const Args& args) {
  Reader reader(args.input);
  Writer out(args.output, 0);
  SlidingWindow window(out);
  std::atomic<int64_t> turn = 0;
  InParallel([&](int) {
    size_t size_hint = 0;  // The largest pane of the previous block.
    for (Block block; reader.Next(block);) {
      Panes panes;
      int64_t max_time = 0;
      for (Fields fields(block); !fields.Done(); fields.SkipPast('\n')) {
        fields.SkipPast(',');
        const int64_t item = fields.Int();
        const int64_t time = fields.Int();
        max_time = std::max(max_time, time);
        Counts& counts = panes[time / kSlideMs];
        if (counts.empty()) counts.reserve(size_hint);
        ++counts[item];
      }
      size_hint = 0;
      for (const auto& [pane, counts] : panes) size_hint = std::max(size_hint, counts.size());
      for (int64_t now; (now = turn) != block.index;) turn.wait(now);
      window.Add(panes);
      window.Advance(max_time - kDisorderMs);
      ++turn;
      turn.notify_all();
    }
  });
  window.Advance(std::numeric_limits<int64_t>::max());
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { bench::Run({argc, argv}); }
