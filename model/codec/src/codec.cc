#include "codec.h"

#include "joist/model/format.h"

namespace joist::internal {

absl::Status Expected(const std::string& what) {
  return absl::InvalidArgumentError(Format("expected {}", what));
}

const Value::List* ListOfSize(const Value& value, size_t size) {
  const auto* list = std::get_if<Value::List>(&value.data);
  return list != nullptr && list->size() == size ? list : nullptr;
}

}  // namespace joist::internal
