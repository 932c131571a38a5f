#include "naive.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "results.h"

namespace joist::nexmark {
namespace {

// Visits the events of one kind, in the order of their timestamps.
template <typename T, typename Visit>
void ForEach(const Generator& generator, std::optional<T> Event::* kind, const Visit& visit) {
  for (int64_t i = 0; i < generator.count; ++i) {
    const Event event = generator.At(i);
    if (event.*kind) visit(*(event.*kind));
  }
}

Timestamp RoundDown(Timestamp time, Duration step) {
  return time - Duration(time.millis() % step.count());
}

std::array<Timestamp, 2> SlidingStarts(Timestamp time) {
  static_assert(kWindowSize == 2 * kWindowPeriod);
  return {RoundDown(time, kWindowPeriod), RoundDown(time, kWindowPeriod) - kWindowPeriod};
}

int64_t RoundedMean(const std::vector<int64_t>& prices) {
  int64_t sum = 0;
  for (const int64_t price : prices) sum += price;
  return (2 * sum + std::ssize(prices)) / (2 * std::ssize(prices));
}

std::unordered_map<int64_t, Person> PeopleById(const Generator& generator) {
  std::unordered_map<int64_t, Person> people;
  ForEach(generator, &Event::person, [&](const Person& person) { people[person.id] = person; });
  return people;
}

std::vector<Sale> Sales(const Generator& generator) {
  std::unordered_map<int64_t, Auction> auctions;
  ForEach(generator, &Event::auction, [&](const Auction& one) { auctions[one.id] = one; });
  std::unordered_map<int64_t, Bid> winners;
  ForEach(generator, &Event::bid, [&](const Bid& bid) {
    const auto found = auctions.find(bid.auction);
    if (found == auctions.end()) return;
    if (bid.time >= found->second.expires || bid.price < found->second.reserve) return;
    Bid& best = winners.try_emplace(bid.auction, bid).first->second;
    const bool is_tie = bid.price == best.price && bid.time == best.time;
    if (bid.price > best.price || (is_tie && bid.bidder < best.bidder)) best = bid;
  });
  std::vector<Sale> sales;
  for (const auto& [id, bid] : winners) sales.push_back({auctions.at(id), bid});
  return sales;
}

void Query0(const Generator& generator, Digest& digest) {
  for (int64_t i = 0; i < generator.count; ++i) digest.Add(generator.At(i));
}

void Query1(const Generator& generator, Digest& digest) {
  ForEach(generator, &Event::bid, [&](Bid bid) {
    bid.price = bid.price * kEuroCentsPerDollar / 100;
    digest.Add(bid);
  });
}

void Query2(const Generator& generator, Digest& digest) {
  ForEach(generator, &Event::bid, [&](const Bid& bid) {
    if (bid.auction % kWatchedAuctionStep == 0) digest.Add(Amount{bid.auction, bid.price});
  });
}

void Query3(const Generator& generator, Digest& digest) {
  const std::set<std::string> states = {"CA", "ID", "OR"};
  const auto people = PeopleById(generator);
  ForEach(generator, &Event::auction, [&](const Auction& auction) {
    if (auction.category != kLocalCategory || !people.contains(auction.seller)) return;
    const Person& seller = people.at(auction.seller);
    if (!states.contains(seller.state)) return;
    digest.Add(LocalItem{seller.name, seller.city, seller.state, auction.id});
  });
}

void Query4(const Generator& generator, Digest& digest) {
  std::map<std::pair<Timestamp, int64_t>, std::vector<int64_t>> prices;
  for (const Sale& sale : Sales(generator)) {
    for (const Timestamp start : SlidingStarts(sale.auction.expires - Duration(1))) {
      prices[{start, sale.auction.category}].push_back(sale.bid.price);
    }
  }
  for (const auto& [key, all] : prices) {
    digest.Add(WindowedAmount{key.first, key.first + kWindowSize, key.second, RoundedMean(all)});
  }
}

void Query5(const Generator& generator, Digest& digest) {
  std::map<Timestamp, std::unordered_map<int64_t, int64_t>> windows;
  ForEach(generator, &Event::bid, [&](const Bid& bid) {
    for (const Timestamp start : SlidingStarts(bid.time)) ++windows[start][bid.auction];
  });
  for (const auto& [start, counts] : windows) {
    int64_t most = 0;
    for (const auto& [auction, count] : counts) most = std::max(most, count);
    for (const auto& [auction, count] : counts) {
      if (count == most) digest.Add(WindowedAmount{start, start + kWindowSize, auction, count});
    }
  }
}

// Each seller's final average.
void Query6(const Generator& generator, Digest& digest) {
  std::map<int64_t, std::vector<std::pair<Timestamp, int64_t>>> sellers;
  for (const Sale& sale : Sales(generator)) {
    sellers[sale.auction.seller].emplace_back(sale.bid.time, sale.bid.price);
  }
  for (auto& [seller, sales] : sellers) {
    std::sort(sales.begin(), sales.end(), std::greater<>());
    std::vector<int64_t> prices;
    for (const auto& [time, price] : sales) {
      if (std::ssize(prices) < kRecentSales) prices.push_back(price);
    }
    digest.Add(Amount{seller, RoundedMean(prices)});
  }
}

void Query7(const Generator& generator, Digest& digest) {
  std::map<Timestamp, int64_t> highest;
  ForEach(generator, &Event::bid, [&](const Bid& bid) {
    int64_t& price = highest[RoundDown(bid.time, kWindowSize)];
    price = std::max(price, bid.price);
  });
  ForEach(generator, &Event::bid, [&](const Bid& bid) {
    if (bid.price == highest.at(RoundDown(bid.time, kWindowSize))) digest.Add(bid);
  });
}

void Query8(const Generator& generator, Digest& digest) {
  const auto people = PeopleById(generator);
  ForEach(generator, &Event::auction, [&](const Auction& auction) {
    if (!people.contains(auction.seller)) return;
    const Person& seller = people.at(auction.seller);
    if (RoundDown(seller.time, kWindowSize) != RoundDown(auction.time, kWindowSize)) return;
    digest.Add(NewSeller{seller.id, seller.name, auction.reserve});
  });
}

void Query9(const Generator& generator, Digest& digest) {
  for (const Sale& sale : Sales(generator)) digest.Add(sale);
}

// Each line, after the start of the window that its file is named for.
void Query10(const Generator& generator, Digest& digest) {
  for (int64_t i = 0; i < generator.count; ++i) {
    digest.Add(RoundDown(Generator::TimeAt(i), kWindowSize), LogLine(generator.At(i)));
  }
}

void Query11(const Generator& generator, Digest& digest) {
  std::unordered_map<int64_t, WindowedAmount> sessions;
  ForEach(generator, &Event::bid, [&](const Bid& bid) {
    WindowedAmount& session = sessions[bid.bidder];
    if (bid.time >= session.end) {
      if (session.amount > 0) digest.Add(session);
      session = {.start = bid.time, .id = bid.bidder};
    }
    session.end = bid.time + kWindowSize;
    ++session.amount;
  });
  for (const auto& [bidder, session] : sessions) digest.Add(session);
}

// The bidder of each bid, since the clock decides which are counted together.
void Query12(const Generator& generator, Digest& digest) {
  ForEach(generator, &Event::bid, [&](const Bid& bid) { digest.Add(bid.bidder); });
}

}  // namespace

Digest ComputeNaively(int query, const Generator& generator) {
  constexpr std::array kAll = {Query0, Query1, Query2, Query3,  Query4,  Query5, Query6,
                               Query7, Query8, Query9, Query10, Query11, Query12};
  static_assert(kAll.size() == kQueries);
  Digest digest;
  kAll.at(query)(generator, digest);
  return digest;
}

}  // namespace joist::nexmark
