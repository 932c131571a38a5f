#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/container/node_hash_map.h>

#include "bundle/transcoder.h"
#include "joist/harness/keyed_state.h"
#include "joist/model/bundle.h"
#include "joist/model/layout.h"

namespace joist {
struct FiredTimer;
}

namespace joist::internal {

class Step;

// A step's state and timers, over the runner's State and Data streams. The cache lasts for as long
// as the runner gives each bundle the same token.
class CachedState final : public KeyedState {
 public:
  CachedState(Step& step, const CoderSpec& native_key, std::vector<CellSpec> cells);

  void StartBundle(std::string cache_token);

  // Fires the timers that the runner sent for one family. A runner may send several for one key and
  // window, so each is preceded by any earlier ones that this bundle has set there.
  void Fire(const std::string& family, std::string_view timers);

  // Sends all that the bundle wrote and set.
  void FinishBundle();

  // Empties the cache. Requires that all writes have been sent.
  void Forget();

  bool StartBatch() override;
  void Expect(std::string_view key, const ElementInfo& info) override;
  void FetchExpected() override;
  void Enter(std::string_view key, const ElementInfo& info) override;
  void Leave() override { current_ = nullptr; }
  const ElementInfo& info() const override { return info_; }

  std::string_view Read(const Bag& bag) override;
  void Append(const Bag& bag, std::string_view values) override;
  void Clear(const Bag& bag) override;
  std::vector<std::string> MapKeys(size_t cell) override;
  void ClearMap(size_t cell) override;
  std::string ReadRange(size_t cell, int64_t start, int64_t end) override;
  void AppendOrdered(size_t cell, std::string_view entries) override;
  void ClearRange(size_t cell, int64_t start, int64_t end) override;
  void SetTimer(size_t cell, const std::string& tag, Timestamp time, Timestamp hold) override;
  void ClearTimer(size_t cell, const std::string& tag) override;

 private:
  struct Values {
    bool has_writes() const { return is_cleared || !appended.empty(); }

    std::optional<std::string> all;  // As the DoFn sees them, once that is known.
    bool is_expected = false;        // Whether it is in `expected_`.
    bool is_cleared = false;         // These two are what the runner has yet to hear.
    std::string appended;
  };

  // A bag or an ordered list uses `own`. For a multimap it says only whether all was cleared.
  struct Cell {
    // Brings `keys` up to date with the writes to `entries`.
    void ApplyWritesTo(std::set<std::string>& keys) const;

    Values own;
    std::map<std::string, Values, std::less<>> entries;
    std::optional<std::set<std::string>> stored_keys;  // Before those writes.
  };

  struct Scope {
    std::vector<Cell> cells;
    bool is_entered = false;  // Whether it is in `entered_`.
  };

  struct Address {
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Address& address) {
      return Hash::combine(std::move(hash), address.key, address.window);
    }
    friend auto operator<=>(const Address&, const Address&) = default;

    std::string key;  // Both as the runner encodes them.
    std::string window;
  };

  struct TimerChange {
    bool is_cleared = false;
    Timestamp time;
    Timestamp hold;
    PaneInfo pane;
  };
  using TimerId = std::tuple<Address, size_t, std::string>;  // With its cell and tag.
  using TimerChanges = std::map<TimerId, TimerChange>;

  using Entry = std::pair<const Address, Scope>;

  // Also sets address_ and info_.
  Entry& Find(std::string_view key, const ElementInfo& info);
  void ShedIfTooLarge();

  Cell& CellAt(size_t cell);
  Values& ValuesOf(const Bag& bag);
  StateRequest RequestFor(const Address& address, size_t cell,
                          const std::optional<std::string_view>& map_key) const;
  std::string ReadAll(StateRequest request);
  void TakeWrites(StateRequest request, Values& values);
  void WriteBack(const Address& address, size_t index, Cell& cell);
  void WriteBack();
  std::optional<size_t> TimerCellOf(const std::string& family) const;
  TimerChanges::iterator EarliestTimer(const Address& address, CellSpec::Kind kind);
  void FireTimersBefore(Timestamp time, const Address& address, CellSpec::Kind kind);
  void CallTimer(const Address& address, const FiredTimer& timer, Timestamp hold, PaneInfo pane);
  void SendTimers();

  Step& step_;
  const std::vector<CellSpec> cells_;
  const bool is_global_;
  const CoderSpec native_key_;
  Transcoder key_to_wire_;
  Transcoder key_from_wire_;
  TimerLayout timer_layout_;

  std::string cache_token_;
  absl::node_hash_map<Address, Scope> cache_;
  std::vector<Entry*> entered_;  // Those that may have unsent writes.
  size_t cached_bytes_ = 0;      // An estimate that errs upward.
  std::vector<StateRequest> unsent_;
  TimerChanges timers_;

  // A bag that enough elements of one batch have read is fetched ahead for those of the next.
  size_t entries_in_batch_ = 0;
  std::vector<size_t> reads_in_batch_;  // By cell.
  std::vector<size_t> cells_to_fetch_;
  std::vector<StateRequest> fetches_;
  std::vector<Values*> expected_;  // Where the result of each of those goes.

  Address address_;
  ElementInfo info_;
  std::vector<Cell>* current_ = nullptr;  // Null outside Process and the timer methods.
};

}  // namespace joist::internal
