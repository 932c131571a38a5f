// What the queries give, and the parameters that they share with the naive computations.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "events.h"

namespace joist::nexmark {

inline constexpr Duration kWindowSize = std::chrono::seconds(10);
inline constexpr Duration kWindowPeriod = std::chrono::seconds(5);
inline constexpr int64_t kEuroCentsPerDollar = 89;
inline constexpr int64_t kWatchedAuctionStep = 123;
inline constexpr int64_t kLocalCategory = 10;
inline constexpr int kRecentSales = 10;

// A price or a count, for an auction, a seller or a bidder.
struct Amount {
  int64_t id = 0;
  int64_t amount = 0;
};

// The same, or for a category, in one window.
struct WindowedAmount {
  Timestamp start;
  Timestamp end;
  int64_t id = 0;
  int64_t amount = 0;
};

struct LocalItem {
  std::string name;
  std::string city;
  std::string state;
  int64_t auction = 0;
};

struct NewSeller {
  int64_t id = 0;
  std::string name;
  int64_t reserve = 0;
};

struct Sale {
  Auction auction;
  Bid bid;
};

// A line of query 10's files.
std::string LogLine(const Event& event);

}  // namespace joist::nexmark
