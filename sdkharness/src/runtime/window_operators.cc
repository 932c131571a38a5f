#include "joist/harness/window_operators.h"

#include <set>
#include <stdexcept>

namespace joist::internal {
namespace {

// The runner tells its questions apart by a nonce, which comes back with each answer.
template <typename T>
using WithNonce = std::pair<Bytes, T>;

using Windows = std::vector<IntervalWindow>;
using MergeOutcome = std::pair<Windows, std::vector<WindowMerge>>;  // Unmerged, and merged.

struct MapWindows {
  void Process(const WithNonce<IntervalWindow>& main,
               Emitter<WithNonce<IntervalWindow>>& emit) const {
    emit({main.first, mapper(main.second)});
  }

  WindowMapper mapper;
};

using MapSpec = DoFnSpec<Shape::kProcess, WithNonce<IntervalWindow>, MapWindows>;

class MapWindowsOperator final : public ParDoOperator<MapSpec> {
 public:
  using ParDoOperator::ParDoOperator;

  const WindowMapper& mapper() const { return fn().mapper; }
};

struct MergeWindows {
  void Process(const WithNonce<Windows>& question, Emitter<WithNonce<MergeOutcome>>& emit) const {
    std::set<IntervalWindow> unmerged(question.second.begin(), question.second.end());
    const std::vector<WindowMerge> merges = merger({unmerged.begin(), unmerged.end()});
    for (const WindowMerge& merge : merges) {
      for (const IntervalWindow& part : merge.parts) {
        if (unmerged.erase(part) == 0) {
          throw std::logic_error("Merge may use only the windows that it is given, each once");
        }
      }
    }
    emit({question.first, {{unmerged.begin(), unmerged.end()}, merges}});
  }

  WindowMerger merger;
};

}  // namespace

std::unique_ptr<Operator> MakeMapWindows(WindowMapper mapper, OperatorContext& context) {
  return std::make_unique<MapWindowsOperator>(MapSpec::Fields(MapWindows{std::move(mapper)}),
                                              context);
}

std::unique_ptr<Operator> MakeMergeWindows(WindowMerger merger, OperatorContext& context) {
  return MakeParDo<WithNonce<Windows>>(MergeWindows{std::move(merger)}, context);
}

const WindowMapper& MapperOf(const Operator& op) {
  return dynamic_cast<const MapWindowsOperator&>(op).mapper();
}

}  // namespace joist::internal
