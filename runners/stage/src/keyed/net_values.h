// The values of one key that are left once additions and retractions have cancelled out.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "joist/model/window.h"
#include "keyed/key_group_state.h"
#include "keyed/keyed_format.h"

namespace joist::internal {

// A value is stored in the window in which it arrived, also if that has merged into a session, so
// that a retraction finds it and the session can come apart again. A retraction that has overtaken
// its value is a debt, which the value pays when it comes.
class NetValues {
 public:
  struct Entry {
    std::string window;
    std::string value;
    int64_t count = 0;
  };

  // The state and the format must outlive this.
  NetValues(KeyGroupState& state, const KeyedFormat& format, std::string_view key, bool merges)
      : state_(state), format_(format), key_(key), merges_(merges) {}

  // Adds `value` that many times, or retracts it if `count` is negative. Returns by how much its
  // number has changed, up or down.
  int64_t Add(const KeyedWindow& own_window, std::string_view value, int64_t count);

  bool HasAny(const KeyedWindow& own_window);

  // These take a window after merging. The order is that of the entries' bytes.
  std::vector<Entry> Read(const KeyedWindow& window);
  void Clear(const KeyedWindow& window);

  // A window that has had debts is in the event-time index, under its address and then a mark. Once
  // that is due, this removes it, and returns whether all debts were paid.
  bool SettleDebts(const KeyedWindow& own_window);

 private:
  struct Range {
    std::string begin;
    std::string end;
  };

  Range RangeOf(const KeyedWindow& window) const;
  bool HasPrefix(const std::string& prefix);
  int64_t GetCount(std::string_view store_key);
  int64_t ParseCount(std::string_view stored);
  void SetCount(std::string store_key, int64_t from, int64_t to);

  KeyGroupState& state_;
  const KeyedFormat& format_;
  std::string_view key_;
  bool merges_;
};

}  // namespace joist::internal
