#include "io/read_text.h"

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <stdexcept>

#include "io/line_reader.h"
#include "joist/io/file_system.h"
#include "joist/io/text.h"
#include "joist/model/format.h"
#include "joist/transforms/create.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {
namespace {

constexpr int64_t kBeyondAnyFile = std::numeric_limits<int64_t>::max();

void CheckOptions(const FileSource& source) {
  if (source.glob.empty()) throw std::invalid_argument("the path of its input is empty");
  // Beam's SDKs take it for any depth, and glob() would silently read just one.
  if (source.glob.find("**") != std::string::npos) {
    throw std::invalid_argument(
        "a glob cannot have '**': write '*/' for each level of directories");
  }
  if (source.text.max_line_bytes < 1) {
    throw std::invalid_argument("WithMaxLineBytes takes a positive number");
  }
  if (!source.text.encoding.empty() && !IsKnownEncoding(source.text.encoding)) {
    throw std::invalid_argument(
        Format("'{}' is no encoding that `iconv --list` shows", source.text.encoding));
  }
}

// Tries a few files, so that the usual mistakes are reported at once.
void CheckReadable(const std::string& glob, const FileSource& source,
                   const std::function<void(TextFile&)>& check) {
  constexpr size_t kFilesTried = 100;
  const std::vector<FileInfo> files =
      source.poll_interval ? FileSystemFor(glob).Match(glob) : MatchSome(glob);
  for (size_t i = 0; i < std::min(files.size(), kFilesTried); ++i) {
    TextFile text = OpenText(files[i].path, source.text);
    check(text);
  }
}

// Enough to reach the end of most lines.
constexpr int64_t kLineBytes = int64_t{4} << 10;

struct MatchFiles {
  std::vector<FileInfo> operator()(const Bytes& /*impulse*/) const { return MatchSome(glob); }

  std::string glob;
};

// A line belongs to the range that holds its first byte.
struct ReadLines {
  static OffsetRange InitialRestriction(const FileInfo& file) { return {0, file.size}; }

  static std::vector<OffsetRange> Split(const FileInfo& file, const OffsetRange& range) {
    constexpr int64_t kMiB = int64_t{1} << 20;
    return range.SplitEvery(std::clamp(file.size / 16 + 1, kMiB, 32 * kMiB));
  }

  void Process(const FileInfo& file, RestrictionTracker<OffsetRange>& tracker,
               Emitter<std::string>& emit) const {
    TextFile text = OpenText(file.path, options);
    if (text.is_plain()) return ReadPart(file, text, tracker, emit);
    if (!ClaimAllIfFirst(tracker)) return;
    RestrictionTracker<OffsetRange> whole({0, kBeyondAnyFile});
    LineReader lines(text, text.start());
    while (lines.Refill()) EmitBuffered(lines, whole, Output<std::string>::Of(emit));
  }

  static void ReadPart(const FileInfo& file, TextFile& text,
                       RestrictionTracker<OffsetRange>& tracker, Emitter<std::string>& emit) {
    const OffsetRange range = tracker.restriction();
    // The byte before the range ends a line, or is inside one. Either way it is another's.
    bool skips_line = range.begin > text.start();
    const auto bytes = static_cast<size_t>(range.end - range.begin + kLineBytes);
    LineReader lines(text, skips_line ? range.begin - 1 : text.start(),
                     std::min(bytes, LineReader::kBufferBytes));

    while (lines.Refill()) {
      if (skips_line) skips_line = !lines.Next();
      if (!skips_line && !EmitBuffered(lines, tracker, Output<std::string>::Of(emit))) return;
    }
    ClaimEndOfFile(file, lines.offset(), tracker);
  }

  // Returns false at the end of the restriction.
  static bool EmitBuffered(LineReader& lines, RestrictionTracker<OffsetRange>& tracker,
                           Output<std::string>& output) {
    std::array<std::string_view, kMaxBatchSize> batch;
    const auto offset_of = [&](std::string_view line) { return lines.OffsetOf(line); };
    while (true) {
      // A claim takes a lock, so it covers as many lines as the readers take at once.
      const size_t limit = std::clamp<size_t>(output.outlet().limit(), 1, batch.size());
      std::span<const std::string_view> read(batch.data(), lines.Next({batch.data(), limit}));
      if (read.empty()) return true;
      const bool is_claimed = tracker.TryClaim(offset_of(read.back()));
      if (!is_claimed) {
        const auto end = std::ranges::lower_bound(read, tracker.restriction().end, {}, offset_of);
        read = {read.begin(), end};
      }
      output.Lend(lines.buffer());
      for (const std::string_view line : read) output(line);
      output.Flush();
      if (!is_claimed) return false;
    }
  }

  TextOptions options;
};

// A range is one piece of work, and is never split. A slow one so stays in its bundle, and the
// engine stops asking for more once too many others have overtaken that.
struct ReadRange {
  static OffsetRange InitialRestriction(const FileRange& /*part*/) { return {0, 1}; }

  void Process(const FileRange& part, RestrictionTracker<OffsetRange>& tracker,
               Emitter<std::string>& emit) const {
    if (!tracker.TryClaim(int64_t{0})) return;
    RestrictionTracker<OffsetRange> lines(part.range);
    reader.Process(part.file, lines, emit);
  }

  ReadLines reader;
};

}  // namespace

std::vector<FileInfo> MatchSome(const std::string& glob) {
  std::vector<FileInfo> files = FileSystemFor(glob).Match(glob);
  if (files.empty()) throw std::runtime_error(Format("no file matches '{}'", glob));
  return files;
}

TextFile OpenText(const std::string& path, const TextOptions& options) {
  return {path, FileSystemFor(path).Open(path), options};
}

std::string CheckedGlob(Graph& graph, const FileSource& source,
                        std::function<void(TextFile&)> check) {
  std::string glob = source.glob;
  try {
    CheckOptions(source);
    glob = FileSystemFor(glob).Resolve(glob);
  } catch (const std::exception& error) {
    graph.Refuse(error.what());
  }
  if (source.validates) {
    graph.AddCheck([=, check = std::move(check)] { CheckReadable(glob, source, check); });
  }
  return glob;
}

std::string CheckedGlob(Graph& graph, const FileSource& source) {
  return CheckedGlob(graph, source, [](TextFile& /*text*/) {});
}

PCollection<FileInfo> FindFiles(const PBegin& begin, const FileSource& source,
                                const std::string& glob) {
  return source.poll_interval ? WatchFiles(begin, glob, *source.poll_interval, source.quiet_period)
                              : begin | Impulse() | Named("Match", FlatMap(MatchFiles{glob}));
}

bool ClaimAllIfFirst(RestrictionTracker<OffsetRange>& tracker) {
  const bool is_first = tracker.restriction().begin == 0 && tracker.TryClaim(int64_t{0});
  tracker.TryClaim(kBeyondAnyFile);
  return is_first;
}

void ClaimEndOfFile(const FileInfo& file, int64_t end, RestrictionTracker<OffsetRange>& tracker) {
  if (end < file.size) {
    throw std::runtime_error(Format("'{}' became shorter while it was read", file.path));
  }
  tracker.TryClaim(end);
}

std::optional<std::string> FirstLineFrom(const FileInfo& file, const TextOptions& options,
                                         int64_t offset) {
  TextFile text = OpenText(file.path, options);
  if (!text.is_plain() && offset > 0) return std::nullopt;
  bool skips_line = offset > text.start();
  LineReader lines(text, skips_line ? offset - 1 : text.start(), kLineBytes);
  while (lines.Refill()) {
    if (skips_line) skips_line = !lines.Next();
    if (skips_line) continue;
    if (const std::optional<std::string_view> line = lines.Next()) return std::string(*line);
  }
  return std::nullopt;
}

PCollection<std::string> ReadRanges(const PCollection<FileRange>& ranges,
                                    const TextOptions& options) {
  return ranges | Named("Read", ParDo(ReadRange{{options}}));
}

}  // namespace internal

PCollection<std::string> ReadText::Expand(const PBegin& begin) const {
  const std::string glob = internal::CheckedGlob(internal::Access::GraphOf(begin), source_);
  return internal::FindFiles(begin, source_, glob) |
         Named("Read", ParDo(internal::ReadLines{source_.text}));
}

}  // namespace joist
