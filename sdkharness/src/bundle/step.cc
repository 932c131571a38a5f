#include "bundle/step.h"

#include <utility>

#include <absl/cleanup/cleanup.h>

#include "bundle/side_input_reader.h"
#include "debug/throw_probe.h"
#include "joist/harness/iterable.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

thread_local Step* current_step = nullptr;

}  // namespace

void BundleScope::Fail(const std::string& message) {
  if (!failure) failure = message;
  throw HarnessError(*failure);
}

EncodedPage BundleScope::ReadState(const StateRequest& request, const Transcoder& transcoder) {
  if (channel == nullptr) throw HarnessError("it read a group or side input outside a bundle");
  try {
    EncodedPage page = channel->ReadState(request);
    page.data = transcoder.ConvertAll(std::move(page.data));
    return page;
  } catch (const HarnessError& error) {
    Fail(Format("{} could not read from the runner: {}", Step::Current()->spec().label,
                error.what()));
  }
}

std::vector<std::string> BundleScope::ReadSomeState(const std::vector<StateRequest>& requests) {
  try {
    return channel->ReadSomeState(requests);
  } catch (const HarnessError& error) {
    Fail(Format("{} could not read its state: {}", Step::Current()->spec().label, error.what()));
  }
}

void BundleScope::WriteState(const std::vector<StateRequest>& requests) {
  if (requests.empty()) return;
  try {
    channel->WriteState(requests);
  } catch (const HarnessError& error) {
    Fail(Format("{} could not write its state: {}", Step::Current()->spec().label, error.what()));
  }
}

PageReader OpenRestOfGroup(std::string_view token) {
  return [token = std::string(token)](const std::string& continuation) {
    if (current_step == nullptr) {
      throw HarnessError("a large group can be read only on the thread that was given it");
    }
    BundleScope& scope = current_step->scope();
    const StateRequest request{
        .kind = StateRequest::Kind::kIterableRest, .key = token, .continuation = continuation};
    return scope.ReadState(request, scope.group_values);
  };
}

Step* Step::Current() { return current_step; }

void Step::Run(absl::FunctionRef<void()> code) {
  if (scope_.is_cancelled.load(std::memory_order_relaxed)) scope_.Fail("the worker was stopped");
  Step* const caller = std::exchange(current_step, this);
  scope_.running.store(this, std::memory_order_relaxed);
  const void* const outer_frame = std::exchange(entry_frame_, __builtin_frame_address(0));
  const absl::Cleanup leave = [&] {
    entry_frame_ = outer_frame;
    current_step = caller;
    scope_.running.store(caller, std::memory_order_relaxed);
  };
  try {
    code();
  } catch (const HarnessError& error) {
    scope_.Fail(Format("{} failed: {}", spec_.label, error.what()));
  } catch (const ThrowProbe&) {
    throw;  // Not reached.
  } catch (const std::exception& error) {
    FailAfterThrow(Format("{} failed: {}", spec_.label, error.what()));
  } catch (...) {
    FailAfterThrow(Format("{} threw something that is not a std::exception", spec_.label));
  }
  if (scope_.failure) scope_.Fail(*scope_.failure);
}

void Step::FailAfterThrow(const std::string& message) {
  std::string report = message + WorkLines();
  thrown_at_.Write([&](std::string_view text) { report += text; });
  scope_.Fail(report);
}

void Step::Consume(const Batch& batch) {
  operator_->ClearMark();
  batch_ = &batch;
  const absl::Cleanup leave = [&] { batch_ = nullptr; };
  Run([&] { operator_->Consume(batch); });
}

void Step::Fire(const TimerCall& call) {
  timer_ = &call;
  const absl::Cleanup leave = [&] { timer_ = nullptr; };
  Run([&] { operator_->Fire(call.key, call.info, call.timer); });
}

std::string Step::WorkLines() {
  if (timer_ != nullptr) return TimerLines(*timer_);
  if (batch_ == nullptr) return "";
  const std::optional<size_t> index = operator_->marked_element();
  if (!index || *index >= batch_->size()) return "";
  // With no channel, encoding a large group stops where it would have to fetch more.
  BundleChannel* const channel = std::exchange(scope_.channel, nullptr);
  const absl::Cleanup reconnect = [&] { scope_.channel = channel; };
  return ElementLines(*batch_, *index, spec_.phase);
}

SideInputReader& Step::OpenSideInput(size_t index, const CoderSpec& element) {
  const auto side_input = spec_.side_inputs.find(index);
  if (side_input == spec_.side_inputs.end()) throw HarnessError("the runner left out a side input");
  side_inputs_.push_back(MakeSideInputReader(*this, side_input->second, element));
  return *side_inputs_.back();
}

KeyedState& Step::OpenKeyedState(const CoderSpec& key, std::vector<CellSpec> cells) {
  keyed_state_ = std::make_unique<CachedState>(*this, key, std::move(cells));
  return *keyed_state_;
}

void Step::AfterCommit(std::function<void()> callback) {
  scope_.finalizers.push_back(std::move(callback));
}

void Step::Defer(const EncodedRoot& residual, Duration delay) {
  scope_.residuals.push_back({residual, delay});
}

}  // namespace joist::internal
