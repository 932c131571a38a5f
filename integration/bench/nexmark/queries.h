// Nexmark's queries, under the numbers that Beam's suite gives them.
#pragma once

#include <string>

#include "events.h"
#include "joist/pcollection.h"
#include "results.h"

namespace joist::nexmark {

using Events = PCollection<Event>;

// 0: each event, encoded and decoded again.
Events PassThrough(const Events& events);

// 1: each bid, with its price in euros.
PCollection<Bid> ConvertCurrency(const Events& events);

// 2: the auction and price of each bid for a few auctions.
PCollection<Amount> SelectBids(const Events& events);

// 3: who sells in one category, in Oregon, Idaho or California.
PCollection<LocalItem> SuggestLocalItems(const Events& events);

// 4: the mean winning price of each category, in sliding windows.
PCollection<WindowedAmount> AverageByCategory(const Events& events);

// 5: the auctions with the most bids, in sliding windows.
PCollection<WindowedAmount> FindHotItems(const Events& events);

// 6: the mean of each seller's latest winning prices, anew as auctions close.
PCollection<Amount> AverageBySeller(const Events& events);

// 7: the bids with the highest price, in fixed windows.
PCollection<Bid> FindHighestBids(const Events& events);

// 8: the auctions of people who joined in the same fixed window.
PCollection<NewSeller> MonitorNewUsers(const Events& events);

// 9: each auction's highest bid that met the reserve in time, at the auction's last instant.
PCollection<Sale> FindWinningBids(const Events& events);

// 10: writes all events to a few files for each fixed window.
void LogToFiles(const Events& events, const std::string& prefix);

// 11: the number of bids in each session of each bidder.
PCollection<WindowedAmount> CountBySession(const Events& events);

// 12: the number of bids of each bidder, in windows of processing time.
PCollection<Amount> CountByProcessingTime(const Events& events);

}  // namespace joist::nexmark
