#include "joist/model/format.h"

namespace joist::internal {

std::string VFormat(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

}  // namespace joist::internal
