#include "output.h"

#include <algorithm>
#include <iostream>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "commands.h"
#include "joist/model/format.h"
#include "joist/model/printable.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

size_t CountCharacters(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void PrintJson(const Json& json) { std::cout << ToText(json) << '\n' << std::flush; }

void PrintTable(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], CountCharacters(PrintableLine(row[i])));
    }
  }
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = PrintableLine(row[i]);
      line += cell + std::string(widths[i] - CountCharacters(cell) + 2, ' ');
    }
    std::cout << ToStd(absl::StripTrailingAsciiWhitespace(line)) << '\n';
  }
}

std::string DescribeEvent(const job_pb::JobMessagesResponse& event) {
  const Json fields = EventToJson(event);
  const std::string text = fields.value("text", fields.value("state", ""));
  const std::string time = fields["time"].is_string() ? fields.value("time", "") : "";
  return Format("{} {:7} {}", PrintableLine(time), fields.value("level", "state"),
                absl::StrReplaceAll(Printable(text), {{"\n", "\n    "}}));
}

absl::Status VerdictOn(const std::string& id, job_pb::JobState::Enum state) {
  if (state == job_pb::JobState::FAILED) return absl::AbortedError(Format("{} failed.", id));
  if (state != job_pb::JobState::CANCELLED) return absl::OkStatus();
  return absl::CancelledError(Format("{} was cancelled.", id));
}

ExitStatus ReportFailure(const absl::Status& failure, bool as_json) {
  if (as_json) {
    std::cerr << ToText({{"error", std::string(failure.message())},
                         {"code", absl::StatusCodeToString(failure.code())}});
  } else {
    std::cerr << "joist: " << PrintableLine(ToStd(failure.message()));
  }
  std::cerr << '\n';
  switch (failure.code()) {
    case absl::StatusCode::kInvalidArgument:
      return ExitStatus::kInvalid;
    case absl::StatusCode::kNotFound:
      return ExitStatus::kNotFound;
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kUnauthenticated:
      return ExitStatus::kNoServer;
    case absl::StatusCode::kAborted:
      return ExitStatus::kJobFailed;
    case absl::StatusCode::kCancelled:
      return ExitStatus::kJobCancelled;
    default:
      return ExitStatus::kFailure;
  }
}

}  // namespace joist::internal
