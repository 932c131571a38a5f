#include "side/side_view.h"

#include <algorithm>
#include <span>
#include <utility>

#include "joist/model/bytes.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "side/side_index.h"
#include "sorting/segment.h"
#include "storage/pages.h"

namespace joist::internal {
namespace {

// The first page that can hold `key`.
size_t Seek(const SideWindow& window, std::string_view key) {
  const auto after = std::lower_bound(window.first_keys.begin(), window.first_keys.end(), key);
  return static_cast<size_t>(std::max<ptrdiff_t>(after - window.first_keys.begin() - 1, 0));
}

}  // namespace

SideView::SideView(const SideInput& side, std::string token_prefix, size_t reply_bytes)
    : side_(&side), token_prefix_(std::move(token_prefix)), reply_bytes_(reply_bytes) {}

std::shared_ptr<const SideView> SideView::With(const std::vector<SideWindow>& windows) const {
  auto next = std::make_shared<SideView>(*this);
  ++next->version_;
  for (const SideWindow& window : windows) {
    next->windows_[window.window] = std::make_shared<const SideWindow>(window);
  }
  return next;
}

std::shared_ptr<const SideView> SideView::From(
    Timestamp time, const WindowLayout& layout,
    const std::function<void(const SideWindow&)>& on_drop) const {
  auto rest = std::make_shared<SideView>(*this);
  absl::erase_if(rest->windows_, [&](const auto& entry) {
    ByteReader in(entry.first);
    const bool is_dropped = layout.Read(in).max_timestamp < time;
    if (is_dropped) on_drop(*entry.second);
    return is_dropped;
  });
  return rest;
}

const SideWindow* SideView::Find(std::string_view window) const {
  const auto found = windows_.find(ToAbsl(window));
  return found == windows_.end() ? nullptr : found->second.get();
}

CacheToken SideView::cache_token() const {
  return {side_->transform_id, side_->name, Format("{}/{}", token_prefix_, version_)};
}

absl::StatusOr<StatePage> SideView::Read(const StateRequest& request) const {
  using enum StateRequest::Kind;
  if (request.operation != StateRequest::Operation::kGet ||
      side_->is_multimap == (request.kind == kSideIterable)) {
    return absl::InvalidArgumentError(
        Format("A worker misused the side input '{}' of '{}', which can only be read, as {}.",
               side_->name, side_->transform_id, side_->is_multimap ? "a map" : "an iterable"));
  }
  const SideWindow* const window = Find(request.window);
  if (window == nullptr) return StatePage();
  if (request.kind == kSideIterable) return ReadValues(*window, {}, request.continuation);
  if (request.kind == kSideMultimap) return ReadValues(*window, request.key, request.continuation);
  return ReadKeys(*window, request.kind == kSideMultimapEntries, request.continuation);
}

absl::StatusOr<StatePage> SideView::ReadValues(const SideWindow& window, std::string_view key,
                                               std::string_view continuation) const {
  size_t first_page = Seek(window, key);
  if (!continuation.empty()) {
    JOIST_ASSIGN_OR_RETURN(first_page, ParseIndexToken(continuation, window.pages.size()));
  }
  StatePage reply;
  RunCursor cursor(std::span(window.pages).subspan(first_page));
  while (const Segment* segment = cursor.Next()) {
    const int order = side_->is_multimap ? MapKeyOf(*side_, *segment).compare(key) : 0;
    if (order > 0) break;
    if (order == 0) reply.data += segment->values;
    if (reply.data.size() >= reply_bytes_ && cursor.is_at_page_end() && cursor.pages_left() > 0) {
      reply.continuation = IndexToken(window.pages.size() - cursor.pages_left());
      break;
    }
  }
  JOIST_RETURN_IF_ERROR(cursor.status());
  return reply;
}

// The continuation is the next key. An entry has all the values of its key, however many.
absl::StatusOr<StatePage> SideView::ReadKeys(const SideWindow& window, bool with_values,
                                             std::string_view continuation) const {
  RunCursor cursor(std::span(window.pages).subspan(Seek(window, continuation)));
  const Segment* segment = cursor.Next();
  while (segment != nullptr && MapKeyOf(*side_, *segment) < continuation) segment = cursor.Next();

  ByteWriter out;
  ByteWriter values;
  std::string key;
  while (segment != nullptr && (out.empty() || out.size() < reply_bytes_)) {
    key = MapKeyOf(*side_, *segment);
    int64_t count = 0;
    values.Clear();
    for (; segment != nullptr && MapKeyOf(*side_, *segment) == key; segment = cursor.Next()) {
      count += segment->count;
      if (with_values) values.PutRaw(segment->values);
    }
    out.PutRaw(key);
    if (with_values) {
      out.PutBigEndian(static_cast<uint32_t>(count));
      out.PutRaw(values.view());
    }
  }
  JOIST_RETURN_IF_ERROR(cursor.status());
  StatePage reply{.data = out.Release()};
  if (segment != nullptr) reply.continuation = MapKeyOf(*side_, *segment);
  return reply;
}

bool IsForSideInput(const StateRequest& request) {
  using enum StateRequest::Kind;
  return request.kind == kSideIterable || request.kind == kSideMultimap ||
         request.kind == kSideMultimapKeys || request.kind == kSideMultimapEntries;
}

}  // namespace joist::internal
