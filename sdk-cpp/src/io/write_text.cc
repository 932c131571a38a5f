// Each attempt writes files of its own in a hidden directory. The names that committed attempts
// emit reach one last step, which moves those files into place and removes the rest.

#include <algorithm>
#include <stdexcept>

#include <absl/cleanup/cleanup.h>

#include "io/temporary_shard.h"
#include "io/write_panes.h"
#include "joist/harness/log.h"
#include "joist/io/file_system.h"
#include "joist/io/text.h"
#include "joist/model/format.h"
#include "joist/transforms/create.h"
#include "joist/transforms/group_by_key.h"
#include "joist/transforms/pardo.h"
#include "joist/transforms/window_into.h"

namespace joist {
namespace internal {
namespace {

constexpr int kMaxShards = 99'999;

std::string_view FileNameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

struct WriteBundle {
  void Process(std::string_view line, Emitter<std::string>& /*receipts*/) {
    if (*shard == nullptr) *shard = std::make_unique<TemporaryShard>(directory, style);
    (*shard)->WriteLine(line);
  }

  void FinishBundle(Emitter<std::string>& receipts) {
    if (*shard == nullptr) return;
    // Not in the last line's pane, since in a side input a later pane replaces an earlier one.
    Output<std::string>::Of(receipts).SetInfo({.timestamp = Timestamp::EndOfGlobalWindow()});
    receipts(std::exchange(*shard, nullptr)->Close());
  }

  std::string directory;
  ShardStyle style;
  Transient<std::unique_ptr<TemporaryShard>> shard;
};

struct WriteGroup {
  std::string operator()(const std::pair<int, Iterable<std::string>>& group) const {
    TemporaryShard shard(directory, style);
    for (const std::string& line : group.second) shard.WriteLine(line);
    return shard.Close();
  }

  std::string directory;
  ShardStyle style;
};

void TakeBack(FileSystem& files, const std::vector<std::string>& published,
              const std::vector<std::string>& receipts) {
  for (size_t i = 0; i < published.size(); ++i) {
    try {
      files.Rename(published[i], PathInReceipt(receipts[i]));
    } catch (const std::exception& error) {
      Log(LogLevel::kWarning, Format("'{}' is left in place: {}", published[i], error.what()));
    }
  }
}

// Safe to retry from any point: each file always gets the same name.
struct Publish {
  void Process(const Bytes& /*impulse*/, const Iterable<std::string>& written,
               Emitter<std::string>& names) const {
    FileSystem& files = FileSystemFor(prefix);
    std::vector<std::string> receipts = written.ToVector();
    std::sort(receipts.begin(), receipts.end());
    while (std::cmp_less(receipts.size(), min_shards)) {
      receipts.push_back(TemporaryShard(directory, style).Close());
    }

    std::vector<std::string> targets;
    while (targets.size() < receipts.size()) {
      targets.push_back(
          Format("{}-{:05}-of-{:05}{}", prefix, targets.size(), receipts.size(), style.suffix));
    }
    TakeBackRenumbered(receipts, targets, ListShards(files));

    std::vector<std::string> moved;
    // A failure must not leave some of the shards in view.
    absl::Cleanup take_back = [&] { TakeBack(files, moved, receipts); };
    for (size_t i = 0; i < receipts.size(); ++i) {
      MoveIntoPlace(receipts[i], targets[i]);
      moved.push_back(targets[i]);
    }
    std::move(take_back).Cancel();

    // Shards that an earlier run numbered differently would be read along with ours.
    for (const std::string& path : ListShards(files)) {
      if (ShardTotal(FileNameOf(path)) != receipts.size()) files.Remove(path);
    }
    // Before the directory goes, lest it take the files along.
    if (style.is_synced) files.Sync(DirectoryOf(prefix));
    files.Remove(directory);
    for (const std::string& target : targets) names(target);
  }

  std::vector<std::string> ListShards(FileSystem& files) const {
    std::vector<std::string> paths = files.List(DirectoryOf(prefix));
    std::erase_if(paths, [&](const std::string& path) { return !ShardTotal(FileNameOf(path)); });
    return paths;
  }

  // The second number of a file name that has the form of our shards.
  std::optional<size_t> ShardTotal(std::string_view name) const {
    constexpr std::string_view kForm = "-00000-of-00000";
    const std::string_view stem = FileNameOf(prefix);
    const bool fits = name.size() == stem.size() + kForm.size() + style.suffix.size() &&
                      name.starts_with(stem) && name.ends_with(style.suffix);
    if (!fits) return std::nullopt;
    const std::string_view numbers = name.substr(stem.size(), kForm.size());
    const auto has_form = [](char form, char c) {
      return form == '0' ? c >= '0' && c <= '9' : c == form;
    };
    if (!std::equal(kForm.begin(), kForm.end(), numbers.begin(), has_form)) return std::nullopt;
    return std::stoul(std::string(numbers.substr(numbers.rfind('-') + 1)));
  }

  std::string prefix;
  ShardStyle style;
  std::string directory;
  int min_shards = 1;
};

// Shards hold the lines of all windows and panes.
PCollection<std::string> InGlobalWindow(const PCollection<std::string>& lines) {
  const WindowingNode& windowing = Access::GraphOf(lines).WindowingOf(Access::RefOf(lines));
  const bool is_plain =
      windowing.is_global() && windowing.rules.trigger.kind == Trigger::Kind::kDefault;
  return is_plain ? lines : lines | WindowInto(GlobalWindows());
}

std::string ResolvePrefix(const std::string& prefix) {
  if (prefix.empty() || prefix.ends_with('/')) {
    throw std::invalid_argument(
        Format("'{0}' does not end in the start of a file name: write, say, '{0}part'", prefix));
  }
  return FileSystemFor(prefix).Resolve(prefix);
}

}  // namespace

PCollection<std::string> WriteLines(const PCollection<std::string>& lines, const FileSink& sink) {
  Graph& graph = Access::GraphOf(lines);
  std::string prefix = sink.prefix;
  try {
    prefix = ResolvePrefix(prefix);
  } catch (const std::exception& error) {
    graph.Refuse(error.what());
  }
  if (sink.shards && (*sink.shards < 1 || *sink.shards > kMaxShards)) {
    graph.Refuse(Format("WithShards takes 1 to {}, not {}", kMaxShards, *sink.shards));
  }
  const std::string parent = DirectoryOf(prefix);
  if (sink.validates) graph.AddCheck([parent] { FileSystemFor(parent).CheckWritable(parent); });

  const std::string directory =
      prefix.substr(0, prefix.rfind('/') + 1) + urn::kTemporaryDirectoryPrefix + RandomName();
  if (directory.starts_with('/')) graph.current().annotations[urn::kTemporaryDirectory] = directory;

  ShardStyle style = sink.style;
  style.is_synced = !graph.is_volatile();
  if (sink.is_per_window || !graph.IsBounded(Access::RefOf(lines))) {
    return WritePanes(lines, {prefix, style, directory, sink.shards.value_or(1)});
  }
  const PCollection<std::string> all = InGlobalWindow(lines);
  const PCollection<std::string> written =
      sink.shards ? all | Named("AssignShard", Map(AssignShard{*sink.shards})) | GroupByKey() |
                        Named("Write", Map(WriteGroup{directory, style}))
                  : all | Named("Write", ParDo(WriteBundle{directory, style}));
  const Publish publish{prefix, style, directory, sink.shards.value_or(1)};
  return lines.pipeline() | Impulse() |
         Named("Publish", OnDurableInput{ParDo(publish, AsIterable(written))});
}

}  // namespace internal

WriteText WriteText::WithHeader(std::string line) const {
  WriteText copy = *this;
  copy.sink_.style.header = std::move(line);
  return copy;
}

PCollection<std::string> WriteText::Expand(const PCollection<std::string>& lines) const {
  return internal::WriteLines(lines, sink_);
}

}  // namespace joist
