#include "results.h"

#include <fmt/compile.h>

namespace joist::nexmark {

std::string LogLine(const Event& event) {
  if (const auto& person = event.person) {
    return fmt::format(FMT_COMPILE("{},person,{},{},{},{}"), person->time.millis(), person->id,
                       person->name, person->city, person->state);
  }
  if (const auto& auction = event.auction) {
    return fmt::format(FMT_COMPILE("{},auction,{},{},{},{},{}"), auction->time.millis(),
                       auction->id, auction->seller, auction->category, auction->reserve,
                       auction->expires.millis());
  }
  const Bid& bid = event.bid.value();
  return fmt::format(FMT_COMPILE("{},bid,{},{},{}"), bid.time.millis(), bid.auction, bid.bidder,
                     bid.price);
}

}  // namespace joist::nexmark
