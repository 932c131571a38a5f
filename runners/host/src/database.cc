#include "joist/host/database.h"

namespace joist::internal {

absl::Status Database::ScanPrefix(std::string_view prefix,
                                  const OrderedStore::Visitor& visit) const {
  return Scan(prefix, KeyAfterPrefix(prefix), [&](std::string_view key, std::string_view value) {
    return visit(key.substr(prefix.size()), value);
  });
}

}  // namespace joist::internal
