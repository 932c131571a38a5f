#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/status/status.h>

#include "joist/stage/ordered_store.h"

namespace joist::internal {

// One attempt's view of one key group: the store, with the attempt's own writes on top.
// A read that fails finds nothing and leaves the overlay failed, so check status() before acting
// on what was read. Not thread-safe.
class StateOverlay {
 public:
  StateOverlay(const OrderedStore& store, int key_group) : store_(&store), key_group_(key_group) {}

  std::optional<std::string> Get(std::string_view key);

  // Visits the keys of [begin, end) in order, until `visit` returns false. `visit` may not write.
  void Scan(std::string_view begin, std::string_view end, const OrderedStore::Visitor& visit);

  void Put(std::string key, std::string value);

  // As Put(), for a key that the store cannot hold yet. Erasing it again leaves no trace.
  void PutNew(std::string key, std::string value);

  void Erase(std::string key);
  void EraseRange(std::string_view begin, std::string_view end);

  // The net effect of all writes, in key order. The overlay forgets them.
  std::vector<StoreWrite> TakeWrites();

  // Records that something read from the store did not parse.
  void FailAsDamaged();

  // Fails the attempt, unless something already has.
  void Fail(const absl::Status& status) { status_.Update(status); }

  int key_group() const { return key_group_; }
  const absl::Status& status() const { return status_; }

 private:
  struct Write {
    std::optional<std::string> value;
    bool is_new = false;
  };

  const OrderedStore* store_;
  int key_group_;
  absl::btree_map<std::string, Write, std::less<>> writes_;
  absl::Status status_;
};

}  // namespace joist::internal
