#include "joist/transforms/partition.h"

#include <stdexcept>

#include "joist/model/format.h"

namespace joist::internal {

void ThrowNoSuchPart(int64_t part, size_t count) {
  throw std::out_of_range(
      Format("its function returned {}, but the parts are 0 to {}", part, count - 1));
}

}  // namespace joist::internal
