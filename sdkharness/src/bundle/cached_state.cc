#include "bundle/cached_state.h"

#include <stdexcept>
#include <utility>

#include "bundle/step.h"
#include "bundle/windowed_codec.h"
#include "joist/harness/dofn_parameters.h"
#include "joist/model/format.h"
#include "joist/model/urns.h"
#include "joist/model/window_bytes.h"
#include "joist/model/wire.h"

namespace joist::internal {
namespace {

using Operation = StateRequest::Operation;

// Past this, the cache is written back and dropped between two elements.
constexpr size_t kMaxCachedBytes = size_t{64} << 20;

// Past this, it is dropped at the end of the bundle. That also sheds the state of expired windows.
constexpr size_t kMaxKeptBytes = size_t{16} << 20;

constexpr size_t kMaxUnsentWrites = 256;
constexpr size_t kTimerChunkBytes = size_t{512} << 10;

const CoderSpec& KeyCoderOf(const Step& step) {
  const CoderSpec& input = step.spec().coders.element;
  if (input.urn != urn::kKvCoder) throw HarnessError("its input has no keys that the runner sees");
  return input.components.at(0);
}

}  // namespace

CachedState::CachedState(Step& step, const CoderSpec& native_key, std::vector<CellSpec> cells)
    : step_(step),
      cells_(std::move(cells)),
      is_global_(IsGlobal(step.spec().coders.window)),
      key_to_wire_(native_key, KeyCoderOf(step)),
      key_from_wire_(KeyCoderOf(step), native_key),
      timer_layout_(ValueOrThrow(TimerLayout::For(KeyCoderOf(step), step.spec().coders.window))) {}

void CachedState::StartBundle(std::string cache_token) {
  if (cache_token != cache_token_) Forget();
  cache_token_ = std::move(cache_token);
}

void CachedState::Forget() {
  cache_.clear();
  cached_bytes_ = 0;
}

void CachedState::Enter(std::string_view key, const ElementInfo& info) {
  if (cached_bytes_ > kMaxCachedBytes) {
    WriteBack();
    Forget();
  }
  if (key_to_wire_.is_identity()) {
    address_.key = key;
  } else {
    address_.key = key_to_wire_.ConvertAll(std::string(key));
  }
  if (!is_global_ && (address_.window.empty() || info.window != info_.window)) {
    address_.window = EncodeWindow(info.window);
  }
  info_ = info;
  const auto [entry, is_new] = cache_.try_emplace(address_);
  Scope& scope = entry->second;
  if (is_new) {
    scope.cells.resize(cells_.size());
    cached_bytes_ += sizeof(*entry) + key.size() + cells_.size() * sizeof(Cell);
  }
  if (!std::exchange(scope.is_entered, true)) entered_.push_back(&*entry);
  current_ = &scope.cells;
}

CachedState::Cell& CachedState::CellAt(size_t cell) {
  if (current_ == nullptr) {
    throw std::logic_error(
        Format("'{}' has no key here: use it only in Process, OnTimer and OnWindowExpiration",
               cells_[cell].name));
  }
  return (*current_)[cell];
}

CachedState::Values& CachedState::ValuesOf(const Bag& bag) {
  Cell& cell = CellAt(bag.cell);
  if (!bag.map_key) return cell.own;
  const auto [entry, is_new] = cell.entries.try_emplace(std::string(*bag.map_key));
  if (is_new) {
    cached_bytes_ += sizeof(*entry) + bag.map_key->size();
    if (cell.own.is_cleared) entry->second.all.emplace();
  }
  return entry->second;
}

// For a multimap with no `map_key`, the request is about its keys.
StateRequest CachedState::RequestFor(const Address& address, size_t cell,
                                     const std::optional<std::string_view>& map_key) const {
  StateRequest request{.transform_id = step_.id(),
                       .name = cells_[cell].name,
                       .window = address.window,
                       .key = address.key,
                       .map_key = std::string(map_key.value_or(""))};
  if (cells_[cell].kind == CellSpec::Kind::kOrderedList) {
    request.kind = StateRequest::Kind::kOrderedList;
  } else if (cells_[cell].kind == CellSpec::Kind::kMultimap) {
    request.kind = map_key ? StateRequest::Kind::kMultimap : StateRequest::Kind::kMultimapKeys;
  }
  return request;
}

std::string CachedState::ReadAll(StateRequest request) {
  step_.scope().WriteState(std::exchange(unsent_, {}));
  std::string all;
  do {
    Page page = step_.scope().ReadState(request, Transcoder());
    all += page.data;
    request.continuation = std::move(page.continuation);
  } while (!request.continuation.empty());
  return all;
}

std::string_view CachedState::Read(const Bag& bag) {
  Values& values = ValuesOf(bag);
  if (!values.all) {
    values.all = ReadAll(RequestFor(address_, bag.cell, bag.map_key)) + values.appended;
    cached_bytes_ += values.all->size();
  }
  return *values.all;
}

void CachedState::Append(const Bag& bag, std::string_view values) {
  Values& target = ValuesOf(bag);
  target.appended += values;
  if (target.all) *target.all += values;
  cached_bytes_ += (target.all ? 2 : 1) * values.size();
}

void CachedState::Clear(const Bag& bag) {
  // Assigning to the strings would keep their buffers.
  const Values old = std::exchange(ValuesOf(bag), {.all = "", .is_cleared = true});
  cached_bytes_ -= old.appended.size() + (old.all ? old.all->size() : 0);
}

std::vector<std::string> CachedState::MapKeys(size_t cell) {
  Cell& map = CellAt(cell);
  if (!map.stored_keys) {
    const ValueLayout layout = ValueOrThrow(ValueLayout::For(cells_[cell].key));
    const std::string stored = ReadAll(RequestFor(address_, cell, std::nullopt));
    map.stored_keys.emplace();
    for (ByteReader in(stored); !in.done();) map.stored_keys->emplace(layout.Read(in));
    cached_bytes_ += stored.size() + map.stored_keys->size() * sizeof(std::string);
  }
  std::set<std::string> keys = *map.stored_keys;
  map.ApplyWritesTo(keys);
  return {keys.begin(), keys.end()};
}

void CachedState::Cell::ApplyWritesTo(std::set<std::string>& keys) const {
  for (const auto& [key, values] : entries) {
    if (!values.appended.empty()) {
      keys.insert(key);
    } else if (values.is_cleared) {
      keys.erase(key);
    }
  }
}

void CachedState::ClearMap(size_t cell) {
  CellAt(cell) = {.own = {.is_cleared = true}, .stored_keys = std::set<std::string>()};
}

// The runner keeps an ordered list sorted, so it hears of appends before each read or clear.
std::string CachedState::ReadRange(size_t cell, int64_t start, int64_t end) {
  StateRequest request = RequestFor(address_, cell, std::nullopt);
  TakeWrites(request, CellAt(cell).own);
  request.range_start = start;
  request.range_end = end;
  return ReadAll(std::move(request));
}

void CachedState::AppendOrdered(size_t cell, std::string_view entries) { Append({cell}, entries); }

void CachedState::ClearRange(size_t cell, int64_t start, int64_t end) {
  StateRequest request = RequestFor(address_, cell, std::nullopt);
  TakeWrites(request, CellAt(cell).own);
  request.operation = Operation::kClear;
  request.range_start = start;
  request.range_end = end;
  unsent_.push_back(std::move(request));
}

void CachedState::TakeWrites(StateRequest request, Values& values) {
  if (std::exchange(values.is_cleared, false)) {
    request.operation = Operation::kClear;
    unsent_.push_back(request);
  }
  if (!values.appended.empty()) {
    request.operation = Operation::kAppend;
    request.data = std::exchange(values.appended, {});
    cached_bytes_ -= request.data.size();
    unsent_.push_back(std::move(request));
  }
  if (unsent_.size() >= kMaxUnsentWrites) step_.scope().WriteState(std::exchange(unsent_, {}));
}

void CachedState::WriteBack(const Address& address, size_t index, Cell& cell) {
  if (cell.own.has_writes()) TakeWrites(RequestFor(address, index, std::nullopt), cell.own);
  if (cell.stored_keys) cell.ApplyWritesTo(*cell.stored_keys);
  for (auto& [map_key, values] : cell.entries) {
    if (values.has_writes()) TakeWrites(RequestFor(address, index, map_key), values);
  }
}

void CachedState::WriteBack() {
  for (auto* const entry : std::exchange(entered_, {})) {
    auto& [address, scope] = *entry;
    scope.is_entered = false;
    for (size_t i = 0; i < scope.cells.size(); ++i) WriteBack(address, i, scope.cells[i]);
  }
  step_.scope().WriteState(std::exchange(unsent_, {}));
  current_ = nullptr;
}

void CachedState::SetTimer(size_t cell, const std::string& tag, Timestamp time, Timestamp hold) {
  CellAt(cell);
  timers_[{cells_[cell].name, tag, address_}] = {.time = time, .hold = hold, .pane = info_.pane};
}

void CachedState::ClearTimer(size_t cell, const std::string& tag) {
  CellAt(cell);
  timers_[{cells_[cell].name, tag, address_}] = {.is_cleared = true};
}

void CachedState::Fire(const std::string& family, std::string_view timers) {
  TimerView timer;
  for (ByteReader in(timers); !in.done();) {
    timer_layout_.Read(in, timer);
    if (!in.ok()) throw HarnessError("the runner sent a malformed timer");
    const FiredTimer fired{family, std::string(timer.tag), timer.fire_time};
    const std::string key = key_from_wire_.ConvertAll(std::string(timer.key));
    for (const WindowView& window : timer.windows) {
      // A timer that this bundle has already moved or cleared is no longer due.
      const Address address{std::string(timer.key), std::string(window.bytes)};
      if (timer.clear || timers_.contains({family, fired.tag, address})) continue;
      ElementInfo info{.timestamp = timer.hold_time, .pane = timer.pane};
      ByteReader window_bytes(window.bytes);
      if (!is_global_) info.window = GetIntervalWindow(window_bytes);
      step_.op().Fire(key, info, fired);
    }
  }
}

void CachedState::SendTimers() {
  ByteWriter out;
  for (auto next = timers_.begin(); next != timers_.end();) {
    const auto& [family, tag, address] = next->first;
    const TimerChange& change = next->second;
    PutTimer(out, {address.key,
                   tag,
                   {{address.window}},
                   change.is_cleared,
                   change.time,
                   change.hold,
                   change.pane});
    const bool ends_family = ++next == timers_.end() || std::get<0>(next->first) != family;
    if (ends_family || out.size() >= kTimerChunkBytes) {
      step_.scope().channel->SendTimers({step_.id(), family}, out.Release());
    }
  }
  timers_.clear();
}

void CachedState::FinishBundle() {
  WriteBack();
  if (cache_token_.empty() || cached_bytes_ > kMaxKeptBytes) Forget();
  SendTimers();
}

}  // namespace joist::internal
