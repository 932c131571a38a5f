// The parts of the primitive transforms that are not templates.

#include "joist/model/format.h"
#include "joist/transforms/create.h"
#include "joist/transforms/pardo.h"

namespace joist {

PCollection<Bytes> Impulse::Expand(const PBegin& begin) const {
  internal::Graph& graph = internal::Access::GraphOf(begin);
  graph.current().urn = internal::urn::kImpulse;
  return internal::AddOutput<Bytes>(graph);
}

std::string internal::DefaultName(const char* transform, const std::type_info* function) {
  if (function == nullptr) return transform;
  return Format("{}({})", transform, ShortTypeName(*function));
}

}  // namespace joist
