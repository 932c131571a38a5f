// A retried grouping may cut its panes differently. So each attempt writes files of its own, and a
// later stage, which sees only those of committed attempts, moves them into place.

#include "io/write_panes.h"

#include <chrono>

#include <absl/time/time.h>

#include "io/paths.h"
#include "io/temporary_shard.h"
#include "joist/model/format.h"
#include "joist/transforms/group_by_key.h"
#include "joist/transforms/pardo.h"
#include "joist/transforms/reshuffle.h"
#include "joist/triggers.h"

namespace joist::internal {
namespace {

// How long lines gather where neither a window nor a trigger would ever end a file.
constexpr std::chrono::seconds kGatheringTime(1);

std::string FormatTime(Timestamp time) {
  return absl::FormatTime("%Y%m%dT%H%M%E3SZ", absl::FromUnixMillis(time.millis()),
                          absl::UTCTimeZone());
}

std::string NameOf(const IntervalWindow& window) {
  if (window == ElementInfo().window) return "global";
  return Format("{}-{}", FormatTime(window.start), FormatTime(window.end));
}

// The same windows, with rules under which each line is in one pane: none repeats what an earlier
// one held, and no trigger finishes and drops the rest.
WindowingNode ForWriting(WindowingNode node) {
  Windowing& rules = node.rules;
  if (rules.trigger.kind != Trigger::Kind::kDefault) {
    rules.trigger = {.kind = Trigger::Kind::kRepeat, .children = {rules.trigger}};
  } else if (node.is_global()) {
    rules.trigger = SpecOf(Repeatedly(AfterProcessingTime(kGatheringTime)));
  }
  rules.accumulation = Windowing::Accumulation::kDiscarding;
  rules.output_time = Windowing::OutputTime::kEndOfWindow;
  rules.emit_empty_on_time_pane = false;
  rules.emit_empty_final_pane = false;
  return node;
}

struct AssignPaneShard {
  PTable<int, std::string> Expand(const PCollection<std::string>& lines) const {
    Graph& graph = Access::GraphOf(lines);
    graph.SetOutputWindowing(ForWriting(graph.WindowingOf(Access::RefOf(lines))));
    return Map(AssignShard{shards}).Expand(lines);
  }

  int shards = 1;
};

struct WrittenPane {
  std::string receipt;
  std::string target;
};

struct WritePane {
  WrittenPane operator()(const std::pair<int, Iterable<std::string>>& group,
                         const ElementInfo& info) const {
    TemporaryShard shard(files.directory, files.style);
    for (const std::string& line : group.second) shard.WriteLine(line);
    return {shard.Close(),
            Format("{}-{}-pane{:05}-{:05}-of-{:05}{}", files.prefix, NameOf(info.window),
                   info.pane.index, group.first, files.shards, files.style.suffix)};
  }

  SinkFiles files;
};

struct PublishPane {
  std::string operator()(const WrittenPane& pane) {
    MoveIntoPlace(pane.receipt, pane.target);
    if (is_synced) *directory = DirectoryOf(pane.target);
    return pane.target;
  }

  void FinishBundle() {
    if (!directory->empty()) FileSystemFor(*directory).Sync(*directory);
    directory->clear();
  }

  bool is_synced = true;
  Transient<std::string> directory;  // Set while it has names that are not synced.
};

}  // namespace

PCollection<std::string> WritePanes(const PCollection<std::string>& lines, const SinkFiles& files) {
  return lines | Named("AssignShard", AssignPaneShard{files.shards}) | GroupByKey() |
         Named("Write", Map(WritePane{files})) | Reshuffle() |
         Named("Publish", OnDurableInput{Map(PublishPane{files.style.is_synced})});
}

}  // namespace joist::internal
