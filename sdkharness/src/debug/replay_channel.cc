#include "debug/replay_channel.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include <absl/strings/numbers.h>

#include "debug/bundle_file.h"
#include "joist/model/format.h"
#include "joist/model/printable.h"
#include "joist/model/status.h"

namespace joist::internal {

ReplayChannel::ReplayChannel(std::string_view file) {
  if (!file.starts_with(kBundleFileMagic)) {
    throw HarnessError("it is not a file that this version's --save_failed_bundles has written");
  }
  for (ByteReader in(file.substr(kBundleFileMagic.size())); !in.done();) {
    const uint8_t kind = in.GetByte();
    const std::string_view first = in.GetBytes();
    const std::string_view second = in.GetBytes();
    if (in.ok() && !Add(kind, first, second)) throw HarnessError("it is damaged");
  }
  if (descriptor_.empty()) throw HarnessError("it ends before its bundle starts");
  for (auto& [question, answers] : answers_) std::reverse(answers.begin(), answers.end());
}

bool ReplayChannel::Add(uint8_t kind, std::string_view first, std::string_view second) {
  switch (static_cast<BundleRecord>(kind)) {
    case BundleRecord::kDescriptor:
      checks_coders_ = !first.empty();
      descriptor_ = second;
      return true;
    case BundleRecord::kInput:
    case BundleRecord::kTimers:
      chunks_.push_back({first, second});
      return true;
    case BundleRecord::kAnswer:
      answers_[first].push_back(second);
      return true;
    case BundleRecord::kBatchLimit: {
      uint64_t batch = 0;
      uint32_t limit = 0;
      const bool are_numbers =
          absl::SimpleAtoi(ToAbsl(first), &batch) && absl::SimpleAtoi(ToAbsl(second), &limit);
      batch_limits_[batch] = limit;
      return are_numbers && limit > 0;
    }
  }
  return false;
}

void ReplayChannel::OpenTimers(std::vector<TimerEndpoint> /*endpoints*/, TimerHandler handler) {
  on_timers_ = std::move(handler);
}

std::optional<std::string> ReplayChannel::Receive() {
  while (!chunks_.empty()) {
    const Chunk chunk = chunks_.front();
    chunks_.pop_front();
    if (chunk.timer_family.empty()) return std::string(chunk.bytes);
    if (!on_timers_) throw HarnessError("the saved bundle has timers, and its stage has none");
    on_timers_(std::string(chunk.timer_family), chunk.bytes);
  }
  return std::nullopt;
}

std::optional<EncodedPage> ReplayChannel::TakeAnswer(const StateRequest& request) {
  const auto found = answers_.find(QuestionOf(request));
  if (found == answers_.end()) return std::nullopt;
  ByteReader in(found->second.back());
  if (found->second.size() > 1) found->second.pop_back();
  const std::string_view continuation = in.GetBytes();
  return EncodedPage{std::string(in.GetRaw(in.remaining())), std::string(continuation)};
}

EncodedPage ReplayChannel::ReadState(const StateRequest& request) {
  if (std::optional<EncodedPage> page = TakeAnswer(request)) return *std::move(page);
  throw HarnessError(
      "the saved bundle did not read this, so the replay has gone past its end or taken another "
      "path");
}

std::vector<std::string> ReplayChannel::ReadSomeState(const std::vector<StateRequest>& requests) {
  std::vector<std::string> values;
  for (const StateRequest& request : requests) {
    const auto found = answers_.find(QuestionOf(request));
    const bool is_whole = found != answers_.end() && found->second.back().starts_with('\0');
    if (!is_whole) break;
    values.push_back(ReadState(request).data);
  }
  return values;
}

size_t ReplayChannel::NextBatchLimit(size_t if_quick, size_t /*by_the_clock*/) {
  const auto saved = batch_limits_.find(++batches_);
  return saved == batch_limits_.end() ? if_quick : saved->second;
}

void ReplayChannel::Log(LogLevel /*level*/, const std::string& transform_id,
                        std::string_view message) {
  std::fputs(Printable(Format("'{}': {}\n", transform_id, message)).c_str(), stderr);
}

}  // namespace joist::internal
