#include "keyed/stateful_rig.h"

#include <absl/strings/str_join.h>

#include "joist/model/layout.h"

namespace joist::internal::keyed_test {
namespace {

void SendTimer(const DoFnCall& call, size_t family, TimerView timer) {
  const std::string key = EncodeKey(call.key);
  timer.key = key;
  timer.windows = {{.bytes = call.window}};
  ByteWriter out;
  PutTimer(out, timer);
  // In two chunks, as a worker may send it.
  absl::Status status = call.step->OnTimers(family, out.view().substr(0, out.size() / 2));
  status.Update(call.step->OnTimers(family, out.view().substr(out.size() / 2)));
  if (!status.ok()) FAIL(status.ToString());
}

}  // namespace

Stage StatefulStage(bool has_expiration_timer) {
  Stage stage = KeyedStage(Stage::Kind::kStateful);
  stage.timer_families = {{}, {}, {.is_event_time = false}};
  if (has_expiration_timer) stage.timer_families.push_back({.is_window_expiration = true});
  return stage;
}

void DoFnCall::SetTimer(size_t family, Timestamp fire_time, const std::string& tag) const {
  SetTimer(family, fire_time, family == kClockFamily ? time : fire_time, tag);
}

void DoFnCall::SetTimer(size_t family, Timestamp fire_time, Timestamp hold,
                        const std::string& tag) const {
  SendTimer(*this, family, {.tag = tag, .fire_time = fire_time, .hold_time = hold});
}

void DoFnCall::ClearTimer(size_t family, const std::string& tag) const {
  SendTimer(*this, family, {.tag = tag, .clear = true});
}

StateRequest DoFnCall::Address(StateRequest request) const {
  request.key = EncodeKey(key);
  request.window = window;
  return request;
}

void DoFnCall::Append(StateRequest cell, std::string data) const {
  cell.operation = StateRequest::Operation::kAppend;
  cell.data = std::move(data);
  Checked(step->OnState(Address(std::move(cell))));
}

void DoFnCall::Clear(StateRequest cell) const {
  cell.operation = StateRequest::Operation::kClear;
  Checked(step->OnState(Address(std::move(cell))));
}

std::vector<std::string> DoFnCall::ReadPages(StateRequest cell) const {
  std::vector<std::string> pages;
  do {
    StatePage page = Checked(step->OnState(Address(cell)));
    pages.push_back(std::move(page.data));
    cell.continuation = std::move(page.continuation);
  } while (!cell.continuation.empty());
  return pages;
}

std::string DoFnCall::Read(StateRequest cell) const {
  return absl::StrJoin(ReadPages(std::move(cell)), "");
}

void StatefulRig::Attempt(KeyedStep& step) {
  attempted_.clear();
  while (const std::optional<InputChunk> chunk = Checked(step.NextInput())) {
    int64_t count = 0;
    for (ByteReader in(chunk->bytes); !in.done(); ++count) {
      chunk->timer_endpoint ? RunTimer(step, *chunk->timer_endpoint, in) : RunElement(step, in);
    }
    if (count != chunk->count) FAIL("a chunk has the wrong count");
  }
}

void StatefulRig::RunElement(KeyedStep& step, ByteReader& in) {
  WindowedValueView value;
  Checked(WindowedValueLayout::For(stage().input)).Read(in, value);
  if (!in.ok() || value.windows.size() != 1) FAIL("an element is not in exactly one window");
  process({.step = &step,
           .key = std::string(ByteReader(value.key).GetBytes()),
           .window = std::string(value.windows[0].bytes),
           .time = value.timestamp,
           .value = static_cast<int64_t>(ByteReader(value.value).GetVarint())});
}

void StatefulRig::RunTimer(KeyedStep& step, size_t family, ByteReader& in) {
  TimerView timer;
  const ValueCoders& input = stage().input;
  Checked(TimerLayout::For(input.element.components[0], input.window)).Read(in, timer);
  if (!in.ok() || timer.windows.size() != 1) FAIL("a timer is not in exactly one window");
  on_timer({.step = &step,
            .key = std::string(ByteReader(timer.key).GetBytes()),
            .window = std::string(timer.windows[0].bytes),
            .time = timer.fire_time,
            .timer_family = family,
            .timer_tag = std::string(timer.tag)});
}

void StatefulRig::OnCommitted() {
  committed_.insert(committed_.end(), attempted_.begin(), attempted_.end());
}

}  // namespace joist::internal::keyed_test
