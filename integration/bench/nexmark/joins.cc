// The queries that join auctions with people or with bids.
#include <chrono>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "joist/joist.h"
#include "queries.h"

namespace joist::nexmark {
namespace {

using KeyedEvent = std::pair<int64_t, Event>;

constexpr Duration kSellerMemory = std::chrono::minutes(10);

// Either side may come first. Auctions wait for their seller.
struct JoinWithSeller {
  void Process(const KeyedEvent& keyed, Emitter<LocalItem>& emit) {
    const auto suggest = [&](const Person& person, int64_t auction) {
      emit({person.name, person.city, person.state, auction});
    };
    const Event& event = keyed.second;
    if (event.person) {
      seller.Write(*event.person);
      for (const int64_t auction : waiting.Read()) suggest(*event.person, auction);
      waiting.Clear();
    } else if (const std::optional<Person> known = seller.Read()) {
      suggest(*known, event.auction->id);
    } else {
      waiting.Add(event.auction->id);
    }
    forget.SetAfter(kSellerMemory);
  }

  void OnTimer(int64_t /*person*/) {
    seller.Clear();
    waiting.Clear();
  }

  ValueState<Person> seller{"seller"};
  BagState<int64_t> waiting{"waiting"};
  EventTimer forget{"forget"};
};

bool IsLocal(const Person& person) {
  return person.state == "OR" || person.state == "ID" || person.state == "CA";
}

// The higher bid wins, then the earlier, then that of the older bidder.
bool Beats(const Bid& a, const Bid& b) {
  return std::tie(b.price, a.time, a.bidder) < std::tie(a.price, b.time, b.bidder);
}

struct PickWinner {
  void Process(const std::pair<int64_t, Iterable<Event>>& group, Emitter<Sale>& emit) const {
    std::optional<Auction> auction;
    for (const Event& event : group.second) {
      if (event.auction) auction = event.auction;
    }
    if (!auction) return;
    std::optional<Bid> best;
    for (const Event& event : group.second) {
      const std::optional<Bid>& bid = event.bid;
      if (!bid || bid->time >= auction->expires || bid->price < auction->reserve) continue;
      if (!best || Beats(*bid, *best)) best = bid;
    }
    if (best) emit.At(auction->expires - Duration(1), {*auction, *best});
  }
};

}  // namespace

PCollection<LocalItem> SuggestLocalItems(const Events& events) {
  const auto by_seller = [](const Event& event, Emitter<KeyedEvent>& emit) {
    if (event.person && IsLocal(*event.person)) {
      emit({event.person->id, event});
    } else if (event.auction && event.auction->category == kLocalCategory) {
      emit({event.auction->seller, event});
    }
  };
  return events | FlatMap(by_seller) | ParDo(JoinWithSeller());
}

PCollection<NewSeller> MonitorNewUsers(const Events& events) {
  using Name = std::pair<int64_t, std::string>;
  using Reserve = std::pair<int64_t, int64_t>;
  const auto separate = [](const Event& event, Emitter<Name>& name, Emitter<Reserve>& reserve) {
    if (event.person) name({event.person->id, event.person->name});
    if (event.auction) reserve({event.auction->seller, event.auction->reserve});
  };
  const auto [names, reserves] = events | ParDo(separate);
  const WindowInto windows(FixedWindows{kWindowSize});
  return names | windows | InnerJoin(reserves | windows) |
         Map([](const std::pair<int64_t, std::pair<std::string, int64_t>>& joined) {
           return NewSeller{joined.first, joined.second.first, joined.second.second};
         });
}

// Every bid that can win shares a session with its auction.
PCollection<Sale> FindWinningBids(const Events& events) {
  const auto by_auction = [](const Event& event, Emitter<KeyedEvent>& emit) {
    if (event.auction) emit({event.auction->id, event});
    if (event.bid) emit({event.bid->auction, event});
  };
  return events | FlatMap(by_auction) |
         WindowInto(Sessions{kLongestAuction}).WithOutputTime(OutputTime::kEarliest) |
         GroupByKey() | ParDo(PickWinner());
}

PCollection<WindowedAmount> AverageByCategory(const Events& events) {
  return FindWinningBids(events) |
         Map([](const Sale& sale) { return std::pair(sale.auction.category, sale.bid.price); }) |
         WindowInto(SlidingWindows{kWindowSize, kWindowPeriod}) | CombinePerKey(Mean()) |
         Map([](const std::pair<int64_t, double>& mean, const ElementInfo& info) {
           return WindowedAmount{info.window.start, info.window.end, mean.first,
                                 std::llround(mean.second)};
         });
}

PCollection<Amount> AverageBySeller(const Events& events) {
  using TimedPrice = std::pair<Timestamp, int64_t>;
  const auto by_seller = [](const Sale& sale) {
    return std::pair(sale.auction.seller, TimedPrice(sale.bid.time, sale.bid.price));
  };
  const auto average = [](const std::pair<int64_t, std::vector<TimedPrice>>& latest) {
    double sum = 0;
    for (const auto& [time, price] : latest.second) sum += static_cast<double>(price);
    return Amount{latest.first, std::llround(sum / static_cast<double>(latest.second.size()))};
  };
  const auto running = WindowInto(GlobalWindows())
                           .Triggering(Repeatedly(AfterCount(1)))
                           .Accumulating()
                           .WithEmptyPanes({.final = true});
  return FindWinningBids(events) | Map(by_seller) | running | CombinePerKey(Top(kRecentSales)) |
         Map(average);
}

}  // namespace joist::nexmark
