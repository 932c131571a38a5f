#include "steps/runner_steps.h"

#include "joist/model/format.h"
#include "joist/transforms/combine.h"
#include "joist/transforms/flatten.h"
#include "joist/transforms/group_by_key.h"
#include "joist/transforms/reshuffle.h"
#include "steps/text.h"

namespace joist::internal::conformance {
namespace {

using Grouped = std::pair<std::string, Iterable<std::string>>;

Row Seeing(const Row& row, Lines values) {
  return {row.first, Format("{} sees {}", row.second, values.empty() ? "nothing" : List(values))};
}

struct ListValues {
  Row operator()(const Grouped& group) const {
    return {group.first, List(group.second.ToVector())};
  }
};

struct ReadAll {
  Row operator()(const Row& row, const Iterable<Row>& side) const {
    Lines values;
    for (const Row& seen : side) values.push_back(seen.second);
    return Seeing(row, values);
  }
};

struct ReadMultimap {
  Row operator()(const Row& row, const MultimapView<std::string, std::string>& side) const {
    return Seeing(row, (view == View::kKeys ? side.Keys() : side.Get(row.first)).ToVector());
  }

  View view = View::kLookUp;
};

struct ToLine {
  Row operator()(const Row& row) const { return {"lines", Format("{}={}", row.first, row.second)}; }
};

struct RecordLines {
  void Process(const Grouped& group, const ElementInfo& info) const {
    witness.Record(info.pane.index, group.second.ToVector());
  }

  Witness witness;
};

}  // namespace

WindowInto<GlobalWindows> Global() { return WindowInto(GlobalWindows()); }

WindowInto<FixedWindows> Fixed(int size, int offset) {
  return WindowInto(FixedWindows{Duration(size), Duration(offset)});
}

WindowInto<SlidingWindows> Sliding(int size, int period, int offset) {
  return WindowInto(SlidingWindows{Duration(size), Duration(period), Duration(offset)});
}

WindowInto<Sessions> Session(int gap) { return WindowInto(Sessions{Duration(gap)}); }

Step In(const WindowInto<GlobalWindows>& windows) { return Apply(windows); }
Step In(const WindowInto<FixedWindows>& windows) { return Apply(windows); }
Step In(const WindowInto<SlidingWindows>& windows) { return Apply(windows); }
Step In(const WindowInto<Sessions>& windows) { return Apply(windows); }

Step Group() {
  return Step([](const Scene& scene) { return scene.rows() | GroupByKey() | Map(ListValues()); });
}

Step Total() { return Apply(CombinePerKey(AddNumbers())); }

Step Shuffle() { return Apply(Reshuffle()); }

Step Union(const std::vector<Step>& branches) {
  return Step([branches](const Scene& scene) {
    std::vector<Rows> parts;
    for (const Step& branch : branches) parts.push_back(branch(scene));
    return scene.pipeline | Flatten(parts);
  });
}

Step Reading(View view, const Step& main, const Step& side) {
  return Step([=](const Scene& scene) {
    const Rows rows = main(scene);
    if (view == View::kAll) return rows | Map(ReadAll(), AsIterable(side(scene)));
    return rows | Map(ReadMultimap{view}, AsMultimap(side(scene)));
  });
}

void RecordRows(const Scene& scene) {
  // The model groups an unbounded collection in the global window only with a trigger.
  const Rows& rows = scene.rows();
  const bool is_bounded = Access::GraphOf(rows).IsBounded(Access::RefOf(rows));
  rows | Map(ToLine()) | Named("Gather", is_bounded ? Global() : Global().Triggering(Never())) |
      GroupByKey() | ParDo(RecordLines{scene.witness});
}

}  // namespace joist::internal::conformance
