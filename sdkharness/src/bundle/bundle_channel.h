#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "joist/harness/log.h"
#include "joist/harness/operator.h"
#include "joist/model/bundle.h"

namespace joist::internal {

// One bundle's connection to the runner. Used on the bundle's thread. A failure throws.
class BundleChannel {
 public:
  virtual ~BundleChannel() = default;

  using TimerHandler = std::function<void(const std::string& family, std::string_view timers)>;

  // Receive() then hands these families' timers to `handler`, and CloseSinks() closes them too.
  virtual void OpenTimers(std::vector<TimerEndpoint> endpoints, TimerHandler handler) = 0;
  virtual void SendTimers(const TimerEndpoint& endpoint, std::string timers) = 0;

  // Whole windowed values for the source, or nothing after the last.
  virtual std::optional<std::string> Receive() = 0;

  virtual void Send(const std::string& sink_id, std::string values) = 0;
  virtual void CloseSinks(const std::vector<std::string>& sink_ids) = 0;

  virtual EncodedPage ReadState(const StateRequest& request) = 0;

  // The whole values of as many of the first reads as one request can fetch, which may be none.
  virtual std::vector<std::string> ReadSomeState(const std::vector<StateRequest>& /*requests*/) {
    return {};
  }

  // Appends and clears, applied in order.
  virtual void WriteState(const std::vector<StateRequest>& requests) = 0;

  // Empty if the runner gave none. Two empty ids ask for that of user state.
  virtual std::string CacheToken(const std::string& transform_id,
                                 const std::string& side_input_id) const = 0;

  virtual void Log(LogLevel level, const std::string& transform_id, std::string_view message) = 0;

  // Called after each batch. The clock decides, but a replay repeats what it decided before.
  virtual size_t NextBatchLimit(size_t /*if_quick*/, size_t by_the_clock) { return by_the_clock; }

  // For a bundle that is being saved. Returns a line for the report, after a line break, that says
  // where. Safe in a signal handler.
  virtual std::string_view KeepAsFailed() { return {}; }
};

}  // namespace joist::internal
