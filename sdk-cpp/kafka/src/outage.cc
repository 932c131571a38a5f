#include "outage.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "joist/harness/log.h"
#include "joist/model/format.h"

namespace joist::internal {

void KafkaOutage::Endure(const KafkaUnavailable& failure, Timestamp now, Duration limit) {
  constexpr Duration kMinute = std::chrono::minutes(1);
  const std::optional<Timestamp> previous = std::exchange(last_failure, now);
  if (!previous) return;
  const Duration before = lasted;
  // A longer time between two failures is one in which the job did not run.
  lasted += std::clamp(now - *previous, Duration(1), kMinute);
  if (lasted >= limit) {
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(lasted);
    throw std::runtime_error(Format("gave up after {} s: {}", seconds.count(), failure.what()));
  }
  if (before == Duration(0) || before / kMinute != lasted / kMinute) {
    Log(LogLevel::kWarning, Format("still trying: {}", failure.what()));
  }
}

}  // namespace joist::internal
