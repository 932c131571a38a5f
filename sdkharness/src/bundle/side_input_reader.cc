#include "bundle/side_input_reader.h"

#include "bundle/step.h"
#include "bundle/windowed_codec.h"
#include "joist/harness/registry.h"
#include "joist/harness/window_operators.h"
#include "joist/model/urns.h"
#include "joist/model/window_bytes.h"

namespace joist::internal {
namespace {

class StateSideInput final : public SideInputReader {
 public:
  StateSideInput(Step& step, const SideInputSpec& spec, const CoderSpec& native)
      : step_(step), name_(spec.name), elements_(spec.element, native) {
    if (spec.element.urn == urn::kKvCoder && native.urn == urn::kKvCoder) {
      key_to_wire_ = Transcoder(native.components[0], spec.element.components.at(0));
      keys_ = Transcoder(spec.element.components.at(0), native.components[0]);
      values_ = Transcoder(spec.element.components.at(1), native.components[1]);
    }
    if (!spec.window_mapping.empty()) {
      mapping_ = MakeOperator(spec.window_mapping, Phase::kMapWindows, step);
    }
  }

  std::string CacheToken() const override {
    return step_.scope().channel->CacheToken(step_.id(), name_);
  }

  std::string WindowFor(const IntervalWindow& main) const override {
    return mapping_ == nullptr ? "" : EncodeWindow(MapperOf(*mapping_)(main));
  }

  EncodedPage ReadElements(const std::string& window, const std::string& continuation) override {
    return Read({.kind = StateRequest::Kind::kSideIterable, .window = window}, continuation,
                elements_);
  }

  EncodedPage ReadKeys(const std::string& window, const std::string& continuation) override {
    return Read({.kind = StateRequest::Kind::kSideMultimapKeys, .window = window}, continuation,
                keys_);
  }

  EncodedPage ReadValues(const std::string& window, const std::string& key,
                         const std::string& continuation) override {
    const StateRequest request{.kind = StateRequest::Kind::kSideMultimap,
                               .window = window,
                               .key = key_to_wire_.ConvertAll(key)};
    return Read(request, continuation, values_);
  }

 private:
  EncodedPage Read(StateRequest request, const std::string& continuation,
                   const Transcoder& transcoder) {
    request.transform_id = step_.id();
    request.name = name_;
    request.continuation = continuation;
    return step_.scope().ReadState(request, transcoder);
  }

  Step& step_;
  std::string name_;
  Transcoder elements_;
  Transcoder key_to_wire_;
  Transcoder keys_;
  Transcoder values_;
  std::unique_ptr<Operator> mapping_;  // Null for a side input in the global window.
};

}  // namespace

std::unique_ptr<SideInputReader> MakeSideInputReader(Step& step, const SideInputSpec& spec,
                                                     const CoderSpec& native) {
  return std::make_unique<StateSideInput>(step, spec, native);
}

}  // namespace joist::internal
