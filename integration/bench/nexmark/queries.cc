// The queries that join nothing.
#include "queries.h"

#include <utility>
#include <vector>

#include "joist/joist.h"

namespace joist::nexmark {
namespace {

using IdCount = std::pair<int64_t, int64_t>;

constexpr int kLogShards = 10;
constexpr Duration kProcessingWindow{100};  // Short, so that it fires many times in a run.

PCollection<Bid> BidsOf(const Events& events) {
  return events | FlatMap([](const Event& event, Emitter<Bid>& emit) {
           if (event.bid) emit(*event.bid);
         });
}

PCollection<int64_t> BiddersOf(const Events& events) {
  return BidsOf(events) | Map([](const Bid& bid) { return bid.bidder; });
}

// Keeps all the values that share the greatest score.
template <typename T, int64_t T::* kScore>
struct AllGreatest {
  std::vector<T> CreateAccumulator() const { return {}; }
  void AddInput(std::vector<T>& best, const T& input) const {
    if (!best.empty() && input.*kScore > best.front().*kScore) best.clear();
    if (best.empty() || input.*kScore == best.front().*kScore) best.push_back(input);
  }
  void MergeAccumulators(std::vector<T>& best, const std::vector<T>& other) const {
    for (const T& input : other) AddInput(best, input);
  }
  std::vector<T> ExtractOutput(const std::vector<T>& best) const { return best; }
};

PCollection<WindowedAmount> WithWindows(const PCollection<IdCount>& counts) {
  return counts | Map([](const IdCount& count, const ElementInfo& info) {
           return WindowedAmount{info.window.start, info.window.end, count.first, count.second};
         });
}

}  // namespace

Events PassThrough(const Events& events) {
  return events | Map([](const Event& event) {
           ByteWriter out;
           Encode(event, out);
           ByteReader in(out.view());
           return Decode<Event>(in);
         });
}

PCollection<Bid> ConvertCurrency(const Events& events) {
  return BidsOf(events) | Map([](const Bid& bid) {
           return Bid{bid.auction, bid.bidder, bid.price * kEuroCentsPerDollar / 100, bid.time};
         });
}

PCollection<Amount> SelectBids(const Events& events) {
  return BidsOf(events) | FlatMap([](const Bid& bid, Emitter<Amount>& emit) {
           if (bid.auction % kWatchedAuctionStep == 0) emit({bid.auction, bid.price});
         });
}

PCollection<WindowedAmount> FindHotItems(const Events& events) {
  return WithWindows(BidsOf(events) | Map([](const Bid& bid) { return bid.auction; }) |
                     WindowInto(SlidingWindows{kWindowSize, kWindowPeriod}) | Count() |
                     CombineGlobally(AllGreatest<IdCount, &IdCount::second>()).WithoutDefault() |
                     FlatMap([](const std::vector<IdCount>& hottest) { return hottest; }));
}

PCollection<Bid> FindHighestBids(const Events& events) {
  return BidsOf(events) | WindowInto(FixedWindows{kWindowSize}) |
         CombineGlobally(AllGreatest<Bid, &Bid::price>()).WithoutDefault() |
         FlatMap([](const std::vector<Bid>& highest) { return highest; });
}

void LogToFiles(const Events& events, const std::string& prefix) {
  events | Map([](const Event& event) { return LogLine(event); }) |
      WindowInto(FixedWindows{kWindowSize}) | WriteText(prefix).PerWindow().WithShards(kLogShards);
}

PCollection<WindowedAmount> CountBySession(const Events& events) {
  return WithWindows(BiddersOf(events) | WindowInto(Sessions{kWindowSize}) | Count());
}

PCollection<Amount> CountByProcessingTime(const Events& events) {
  return BiddersOf(events) |
         WindowInto(GlobalWindows())
             .Triggering(Repeatedly(AfterProcessingTime(kProcessingWindow))) |
         Count() | Map([](const IdCount& count) { return Amount{count.first, count.second}; });
}

}  // namespace joist::nexmark
