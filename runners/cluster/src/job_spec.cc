#include "job_spec.h"

#include <absl/strings/escaping.h>

#include "joist/model/status.h"

namespace joist::internal {

void TaskTotals::Add(const TaskTotals& other) {
  counts.bundles += other.counts.bundles;
  counts.failed_attempts += other.counts.failed_attempts;
  counts.splits += other.counts.splits;
  counts.input_elements += other.counts.input_elements;
  counts.input_bytes += other.counts.input_bytes;
  counts.output_bytes += other.counts.output_bytes;
  metrics.Add(other.metrics);
}

std::string EncodeReport(const TaskReport& report) {
  return absl::Base64Escape(ToBookEntry(report).value);
}

absl::StatusOr<TaskReport> DecodeReport(std::string_view text) {
  BookEntry entry;
  if (!absl::Base64Unescape(ToAbsl(text), &entry.value)) {
    return absl::DataLossError("A task's report is not Base64.");
  }
  return FromBookEntry<TaskReport>(entry);
}

}  // namespace joist::internal
