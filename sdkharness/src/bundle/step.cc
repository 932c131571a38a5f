#include "bundle/step.h"

#include <utility>

#include <absl/cleanup/cleanup.h>

#include "joist/harness/iterable.h"
#include "joist/model/format.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

thread_local Step* current_step = nullptr;

// Reads a side input in the global window, the only one that C++ pipelines have.
class StateSideInput final : public SideInputReader {
 public:
  StateSideInput(Step& step, const SideInputSpec& spec, const CoderSpec& native)
      : step_(step), name_(spec.name), elements_(spec.element, native) {
    if (spec.element.urn == urn::kKvCoder && native.urn == urn::kKvCoder) {
      key_to_wire_ = Transcoder(native.components[0], spec.element.components.at(0));
      keys_ = Transcoder(spec.element.components.at(0), native.components[0]);
      values_ = Transcoder(spec.element.components.at(1), native.components[1]);
    }
  }

  std::string CacheToken() const override {
    return step_.scope().channel->CacheToken(step_.id(), name_);
  }

  Page ReadElements(const std::string& continuation) override {
    return Read(StateRequest::Kind::kSideIterable, "", continuation, elements_);
  }

  Page ReadKeys(const std::string& continuation) override {
    return Read(StateRequest::Kind::kSideMultimapKeys, "", continuation, keys_);
  }

  Page ReadValues(std::string_view key, const std::string& continuation) override {
    return Read(StateRequest::Kind::kSideMultimap, key_to_wire_.ConvertAll(std::string(key)),
                continuation, values_);
  }

 private:
  Page Read(StateRequest::Kind kind, std::string key, const std::string& continuation,
            const Transcoder& transcoder) {
    const StateRequest request{.kind = kind,
                               .transform_id = step_.id(),
                               .name = name_,
                               .key = std::move(key),
                               .continuation = continuation};
    return step_.scope().ReadState(request, transcoder);
  }

  Step& step_;
  std::string name_;
  Transcoder elements_;
  Transcoder key_to_wire_;
  Transcoder keys_;
  Transcoder values_;
};

}  // namespace

void BundleScope::Fail(const std::string& message) {
  if (!failure) failure = message;
  throw HarnessError(*failure);
}

Page BundleScope::ReadState(const StateRequest& request, const Transcoder& transcoder) {
  if (channel == nullptr) throw HarnessError("it read a group or side input outside a bundle");
  try {
    Page page = channel->ReadState(request);
    page.data = transcoder.ConvertAll(std::move(page.data));
    return page;
  } catch (const HarnessError& error) {
    Fail(Format("{} could not read from the runner: {}", Step::Current()->spec().label,
                error.what()));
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
  const absl::Cleanup leave = [&] {
    current_step = caller;
    scope_.running.store(caller, std::memory_order_relaxed);
  };
  try {
    code();
  } catch (const std::exception& error) {
    scope_.Fail(Format("{} failed: {}", spec_.label, error.what()));
  } catch (...) {
    scope_.Fail(Format("{} threw something that is not a std::exception", spec_.label));
  }
  if (scope_.failure) scope_.Fail(*scope_.failure);
}

SideInputReader& Step::OpenSideInput(size_t index, const CoderSpec& element) {
  const auto side_input = spec_.side_inputs.find(index);
  if (side_input == spec_.side_inputs.end()) throw HarnessError("the runner left out a side input");
  side_inputs_.push_back(std::make_unique<StateSideInput>(*this, side_input->second, element));
  return *side_inputs_.back();
}

void Step::AfterCommit(std::function<void()> callback) {
  scope_.finalizers.push_back(std::move(callback));
}

void Step::Defer(const EncodedRoot& residual, Duration delay) {
  scope_.residuals.push_back({residual, delay});
}

}  // namespace joist::internal
