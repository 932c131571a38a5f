#include "journal.h"

#include <string>
#include <utility>

#include <absl/time/clock.h>

#include "joist/model/format.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/utf8.h"

namespace joist::internal {
namespace {

job_pb::JobMessagesResponse MakeMessage(Importance importance, std::string_view text) {
  job_pb::JobMessagesResponse response;
  job_pb::JobMessage& message = *response.mutable_message_response();
  message.set_time(absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()));
  message.set_importance(importance);
  message.set_message_text(ToValidUtf8(Shorten(text, Journal::kMaxMessageBytes)));
  return response;
}

size_t BytesOf(const job_pb::JobMessagesResponse& entry) {
  return entry.message_response().message_text().size();
}

}  // namespace

bool IsFinal(JobState state) {
  return state == job_pb::JobState::DONE || state == job_pb::JobState::FAILED ||
         state == job_pb::JobState::CANCELLED || state == job_pb::JobState::UPDATED ||
         state == job_pb::JobState::DRAINED;
}

Journal::Journal(const ServerLimits& limits, Entries entries)
    : max_messages_(limits.log_messages), max_bytes_(limits.log_bytes) {
  for (auto& [position, entry] : entries) {
    end_ = position;
    Append(std::move(entry));
  }
  if (entries.empty()) SetState(job_pb::JobState::STARTING);
}

void Journal::SetState(JobState state) {
  const absl::MutexLock lock(&mutex_);
  if (IsFinal(state_.state()) || state == state_.state()) return;
  Entry entry;
  job_pb::JobStateEvent& event = *entry.content.mutable_state_response();
  event.set_state(state);
  *event.mutable_timestamp() =
      TimestampToProto(Timestamp::FromMillis(absl::ToUnixMillis(absl::Now())));
  Append(std::move(entry));
}

void Journal::Add(Author author, Importance importance, std::string_view text) {
  job_pb::JobMessagesResponse entry = MakeMessage(importance, text);
  const absl::MutexLock lock(&mutex_);
  if (IsFinal(state_.state())) return;
  entry.mutable_message_response()->set_message_id(std::to_string(end_));
  Append({author, std::move(entry)});
}

void Journal::Append(Entry entry) {
  const bool is_state = entry.content.has_state_response();
  if (is_state) state_ = entry.content.state_response();
  Quota& quota = is_state ? state_quota_ : quotas_[entry.author];
  quota.positions.push_back(end_);
  quota.bytes += BytesOf(entry.content);
  entries_.emplace(end_++, std::move(entry));
  while (quota.positions.size() > max_messages_ || quota.bytes > max_bytes_) {
    quota.bytes -= BytesOf(entries_.extract(quota.positions.front()).mapped().content);
    quota.positions.pop_front();
  }
}

job_pb::JobStateEvent Journal::state() const {
  const absl::MutexLock lock(&mutex_);
  return state_;
}

job_pb::JobStateEvent Journal::AwaitChange(JobState known, absl::Duration timeout) const {
  const absl::MutexLock lock(&mutex_);
  const auto has_changed = [&] { return state_.state() != known; };
  mutex_.AwaitWithTimeout(absl::Condition(&has_changed), timeout);
  return state_;
}

std::vector<job_pb::JobMessagesResponse> Journal::Read(Cursor& cursor,
                                                       absl::Duration timeout) const {
  const absl::MutexLock lock(&mutex_);
  const auto has_news = [&] { return cursor.next < end_; };
  mutex_.AwaitWithTimeout(absl::Condition(&has_news), timeout);

  std::vector<job_pb::JobMessagesResponse> news;
  for (auto entry = entries_.lower_bound(cursor.next); entry != entries_.end(); ++entry) {
    news.push_back(entry->second.content);
  }
  if (const int64_t dropped = end_ - cursor.next - std::ssize(news); dropped > 0) {
    news.insert(
        news.begin(),
        MakeMessage(job_pb::JobMessage::JOB_MESSAGE_BASIC,
                    Format("{} older messages were dropped (--max-log-messages, --max-log-size).",
                           dropped)));
  }
  cursor.next = end_;
  return news;
}

Journal::Changes Journal::ChangesSince(const std::set<int64_t>& positions) const {
  const int64_t next = positions.empty() ? 0 : *positions.rbegin() + 1;
  const absl::MutexLock lock(&mutex_);
  if (next == end_) return {};  // Only an addition drops anything.
  Changes changes{.added = {entries_.lower_bound(next), entries_.end()}};
  for (const int64_t position : positions) {
    if (!entries_.contains(position)) changes.dropped.push_back(position);
  }
  return changes;
}

}  // namespace joist::internal
