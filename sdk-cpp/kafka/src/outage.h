#pragma once

#include <optional>
#include <stdexcept>

#include "joist/model/time.h"

namespace joist::internal {

// A failure that may pass by itself, such as a broker that is restarting.
class KafkaUnavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A run of such failures, during which the job neither fails at once nor waits in silence. A source
// keeps it in its restriction, so that a retry on another worker does not start the wait anew.
struct KafkaOutage {
  bool has_begun() const { return last_failure.has_value(); }

  // From the second failure on, warns once a minute. Throws once it has lasted for `limit`.
  void Endure(const KafkaUnavailable& failure, Timestamp now, Duration limit);

  Duration lasted{0};
  std::optional<Timestamp> last_failure;
};

}  // namespace joist::internal
