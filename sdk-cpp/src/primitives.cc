// The parts of the primitive transforms that are not templates.

#include "joist/model/format.h"
#include "joist/testing/test_stream.h"
#include "joist/transforms/create.h"
#include "joist/transforms/pardo.h"

namespace joist {

PCollection<Bytes> Impulse::Expand(const PBegin& begin) const {
  internal::Graph& graph = internal::Access::GraphOf(begin);
  graph.current().urn = internal::urn::kImpulse;
  return internal::AddOutput<Bytes>(graph);
}

PCollection<Bytes> internal::PlayScript::Expand(const PBegin& begin) const {
  Graph& graph = Access::GraphOf(begin);
  Timestamp watermark = Timestamp::Min();
  for (const ScriptStep& step : steps_) {
    if (step.watermark.value_or(watermark) < watermark ||
        step.processing_time.value_or(Duration(0)) < Duration(0)) {
      graph.Refuse("neither the watermark nor processing time can go back");
    }
    watermark = step.watermark.value_or(watermark);
  }
  graph.current().urn = urn::kTestStream;
  graph.current().script = steps_;
  graph.current().is_unbounded = true;
  return AddOutput<Bytes>(graph);
}

std::string internal::DefaultName(const char* transform, const std::type_info* function) {
  if (function == nullptr) return transform;
  return Format("{}({})", transform, ShortTypeName(*function));
}

}  // namespace joist
