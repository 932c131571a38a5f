#include "joist/transforms/count.h"

namespace joist {

template PTable<std::string, int64_t> Count::Expand(const PCollection<std::string>& input) const;

}  // namespace joist
