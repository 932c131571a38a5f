// A value of any standard coder, for code that learns the coder only at run time.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "joist/model/time.h"
#include "joist/model/window.h"

namespace joist::internal {

// coder or field type           value
//   bytes, string                 std::string
//   varint and other integers     int64_t
//   double, float                 double
//   nullable                      Null, or the value
//   length_prefix                 the value, or its bytes if its coder cannot be read
//   iterable, array               List of the elements
//   kv                            List of key, value
//   sharded_key                   List of shard id, key
//   global_window                 empty List
//   interval_window               IntervalWindow
//   custom_window                 List of max Timestamp, window
//   windowed_value (also param_)  List of Timestamp, List of windows, pane, element
//   timer                         List of key, tag, List of windows, firing
//     firing                      Null if cleared, else List of fire and hold Timestamps, pane
//     pane                        PaneInfo; in a v2 coder, List of it and metadata bytes or Null
//   row, schema                   List of the fields in the schema's order
//   map                           List of entries, each a List of key, value
//   millis_instant                Timestamp
//   decimal                       List of scale, big-endian two's complement digits
//   other logical types           their representation
struct Value {
  using Null = std::monostate;
  using List = std::vector<Value>;

  friend bool operator==(const Value&, const Value&) = default;

  bool is_null() const { return std::holds_alternative<Null>(data); }

  std::variant<Null, bool, int64_t, double, std::string, Timestamp, IntervalWindow, PaneInfo, List>
      data;
};

}  // namespace joist::internal
