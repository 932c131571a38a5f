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
constexpr size_t kMaxKeptBytes = size_t{32} << 20;

// A read that waits for the runner costs more than this many that are fetched ahead and not used.
constexpr size_t kFetchesPerRoundTrip = 16;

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
      native_key_(native_key),
      key_to_wire_(native_key, KeyCoderOf(step)),
      key_from_wire_(KeyCoderOf(step), native_key),
      timer_layout_(ValueOrThrow(TimerLayout::For(KeyCoderOf(step), step.spec().coders.window))),
      reads_in_batch_(cells_.size()) {}

void CachedState::StartBundle(std::string cache_token) {
  if (cache_token != cache_token_) Forget();
  cache_token_ = std::move(cache_token);
}

void CachedState::Forget() {
  cache_.clear();
  cached_bytes_ = 0;
}

bool CachedState::StartBatch() {
  cells_to_fetch_.clear();
  for (size_t cell = 0; cell < cells_.size(); ++cell) {
    const size_t reads = std::exchange(reads_in_batch_[cell], 0);
    if (kFetchesPerRoundTrip * reads > entries_in_batch_) cells_to_fetch_.push_back(cell);
  }
  entries_in_batch_ = 0;
  ShedIfTooLarge();
  return !cells_to_fetch_.empty();
}

void CachedState::Expect(std::string_view key, const ElementInfo& info) {
  Scope& scope = Find(key, info).second;
  for (const size_t cell : cells_to_fetch_) {
    Values& values = scope.cells[cell].own;
    if (values.all || std::exchange(values.is_expected, true)) continue;
    fetches_.push_back(RequestFor(address_, cell, std::nullopt));
    expected_.push_back(&values);
  }
}

void CachedState::FetchExpected() {
  if (fetches_.empty()) return;
  step_.scope().WriteState(std::exchange(unsent_, {}));
  std::vector<std::string> fetched = step_.scope().ReadSomeState(fetches_);
  for (size_t i = 0; i < fetched.size(); ++i) {
    Values& values = *expected_[i];
    cached_bytes_ += values.all.emplace(std::move(fetched[i]) + values.appended).size();
  }
  for (Values* values : expected_) values->is_expected = false;
  fetches_.clear();
  expected_.clear();
}

void CachedState::ShedIfTooLarge() {
  if (cached_bytes_ <= kMaxCachedBytes) return;
  WriteBack();
  Forget();
}

void CachedState::Enter(std::string_view key, const ElementInfo& info) {
  ShedIfTooLarge();
  Entry& entry = Find(key, info);
  if (!std::exchange(entry.second.is_entered, true)) entered_.push_back(&entry);
  current_ = &entry.second.cells;
  ++entries_in_batch_;
}

CachedState::Entry& CachedState::Find(std::string_view key, const ElementInfo& info) {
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
  if (is_new) {
    entry->second.cells.resize(cells_.size());
    cached_bytes_ += sizeof(*entry) + key.size() + cells_.size() * sizeof(Cell);
  }
  return *entry;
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
    EncodedPage page = step_.scope().ReadState(request, Transcoder());
    all += page.data;
    request.continuation = std::move(page.continuation);
  } while (!request.continuation.empty());
  return all;
}

std::string_view CachedState::Read(const Bag& bag) {
  Values& values = ValuesOf(bag);
  if (!bag.map_key) ++reads_in_batch_[bag.cell];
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
  timers_[{address_, cell, tag}] = {.time = time, .hold = hold, .pane = info_.pane};
}

void CachedState::ClearTimer(size_t cell, const std::string& tag) {
  CellAt(cell);
  timers_[{address_, cell, tag}] = {.is_cleared = true};
}

// The family that announces an expiry has no cell.
std::optional<size_t> CachedState::TimerCellOf(const std::string& family) const {
  for (size_t cell = 0; cell < cells_.size(); ++cell) {
    const CellSpec::Kind kind = cells_[cell].kind;
    const bool is_timer =
        kind == CellSpec::Kind::kEventTimer || kind == CellSpec::Kind::kProcessingTimer;
    if (is_timer && cells_[cell].name == family) return cell;
  }
  return std::nullopt;
}

void CachedState::Fire(const std::string& family, std::string_view timers) {
  const std::optional<size_t> cell = TimerCellOf(family);
  TimerView timer;
  for (ByteReader in(timers); !in.done();) {
    timer_layout_.Read(in, timer);
    if (!in.ok()) throw HarnessError("the runner sent a malformed timer");
    if (timer.clear) continue;
    const FiredTimer fired{family, std::string(timer.tag), timer.fire_time};
    for (const WindowView& window : timer.windows) {
      const Address address{std::string(timer.key), std::string(window.bytes)};
      if (cell) {
        FireTimersBefore(fired.time, address, cells_[*cell].kind);
        // A timer that this bundle has already moved or cleared is no longer due.
        if (timers_.contains({address, *cell, fired.tag})) continue;
      }
      CallTimer(address, fired, timer.hold_time, timer.pane);
    }
  }
}

// Among those of one time domain that this bundle has set, and that have not fired.
CachedState::TimerChanges::iterator CachedState::EarliestTimer(const Address& address,
                                                               CellSpec::Kind kind) {
  auto earliest = timers_.end();
  for (auto next = timers_.lower_bound({address, 0, ""}); next != timers_.end(); ++next) {
    const auto& [timer_address, cell, tag] = next->first;
    if (timer_address != address) break;
    if (next->second.is_cleared || cells_[cell].kind != kind) continue;
    if (earliest == timers_.end() || next->second.time < earliest->second.time) earliest = next;
  }
  return earliest;
}

void CachedState::FireTimersBefore(Timestamp time, const Address& address, CellSpec::Kind kind) {
  for (auto next = EarliestTimer(address, kind); next != timers_.end() && next->second.time < time;
       next = EarliestTimer(address, kind)) {
    // The runner may still have an older setting, so it hears that the timer is cleared.
    const TimerChange setting = std::exchange(next->second, {.is_cleared = true});
    const auto& [timer_address, cell, tag] = next->first;
    const FiredTimer timer{cells_[cell].name, tag, setting.time};
    // This also stops an endless chain when the worker is cancelled.
    CallTimer(address, timer, setting.hold, setting.pane);
  }
}

void CachedState::CallTimer(const Address& address, const FiredTimer& timer, Timestamp hold,
                            PaneInfo pane) {
  ElementInfo info{.timestamp = hold, .pane = pane};
  ByteReader window(address.window);
  if (!is_global_) info.window = GetIntervalWindow(window);
  step_.Fire({native_key_, key_from_wire_.ConvertAll(address.key), info, timer});
}

void CachedState::SendTimers() {
  std::map<size_t, ByteWriter> chunks;  // By cell.
  const auto send = [&](size_t cell, ByteWriter& chunk) {
    step_.scope().channel->SendTimers({step_.id(), cells_[cell].name}, chunk.Release());
  };
  for (const auto& [id, change] : timers_) {
    const auto& [address, cell, tag] = id;
    ByteWriter& chunk = chunks[cell];
    PutTimer(chunk, {address.key,
                     tag,
                     {{address.window}},
                     change.is_cleared,
                     change.time,
                     change.hold,
                     change.pane});
    if (chunk.size() >= kTimerChunkBytes) send(cell, chunk);
  }
  for (auto& [cell, chunk] : chunks) {
    if (!chunk.empty()) send(cell, chunk);
  }
  timers_.clear();
}

void CachedState::FinishBundle() {
  WriteBack();
  if (cache_token_.empty() || cached_bytes_ > kMaxKeptBytes) Forget();
  SendTimers();
}

}  // namespace joist::internal
