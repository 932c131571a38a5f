#include "io/read_text.h"

#include <algorithm>
#include <array>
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

using namespace std::string_view_literals;  // NOLINT(google-build-using-namespace)

// By the first bytes of gzip, zstd, zip, xz and bzip2.
bool IsCompressed(std::string_view head) {
  return head.starts_with("\x1f\x8b") || head.starts_with("\x28\xb5\x2f\xfd") ||
         head.starts_with("PK\x03\x04") || head.starts_with("\3757zXZ") ||
         (head.starts_with("BZh") && head.ends_with("1AY&SY"));
}

// UTF-16 or UTF-32. Without its mark, it shows in the zeros beside each ASCII character.
bool IsWide(std::string_view head) {
  std::string zeros;
  for (const char c : head) zeros += c == 0 ? '0' : 'x';
  return head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff") ||
         head.starts_with("\0\0\xfe\xff"sv) || zeros.starts_with("x0x0") ||
         zeros.starts_with("0x0x") || zeros.starts_with("x000x000") ||
         zeros.starts_with("000x000x");
}

// Where the text starts: after any byte order mark. Throws for a file that would be misread.
int64_t FindTextStart(InputFile& file, const std::string& path) {
  std::array<char, 10> bytes{};
  const std::string_view head(bytes.data(), file.ReadAt(0, bytes));
  if (IsCompressed(head)) {
    throw std::runtime_error(Format("'{}' is compressed: unpack it first", path));
  }
  if (IsWide(head)) {
    throw std::runtime_error(Format("'{}' is in UTF-16 or UTF-32: save it as UTF-8", path));
  }
  return head.starts_with("\xef\xbb\xbf") ? 3 : 0;
}

// Tries a few files, so that the usual mistakes are reported at once.
void CheckReadable(const std::string& glob, bool may_match_none) {
  constexpr size_t kFilesTried = 100;
  const std::vector<FileInfo> files =
      may_match_none ? FileSystemFor(glob).Match(glob) : MatchSome(glob);
  for (size_t i = 0; i < std::min(files.size(), kFilesTried); ++i) {
    FindTextStart(*FileSystemFor(glob).Open(files[i].path), files[i].path);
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

  static void Process(const FileInfo& file, RestrictionTracker<OffsetRange>& tracker,
                      Emitter<std::string>& emit) {
    const OffsetRange range = tracker.restriction();
    const std::unique_ptr<InputFile> input = FileSystemFor(file.path).Open(file.path);
    const int64_t text_start = FindTextStart(*input, file.path);
    // The byte before the range ends a line, or is inside one. Either way it is another's.
    bool skips_line = range.begin > text_start;
    const auto bytes = static_cast<size_t>(range.end - range.begin + kLineBytes);
    LineReader lines(*input, skips_line ? range.begin - 1 : text_start,
                     std::min(bytes, LineReader::kBufferBytes));

    while (lines.Refill()) {
      if (skips_line) skips_line = !lines.Next();
      if (!skips_line && !EmitBuffered(lines, tracker, Output<std::string>::Of(emit))) return;
    }
    if (lines.offset() < file.size) {
      throw std::runtime_error(Format("'{}' became shorter while it was read", file.path));
    }
    tracker.TryClaim(lines.offset());
  }

  // Returns false at the end of the restriction.
  static bool EmitBuffered(LineReader& lines, RestrictionTracker<OffsetRange>& tracker,
                           Output<std::string>& output) {
    output.Lend(lines.buffer());
    bool is_claimed = true;
    while (is_claimed) {
      const int64_t offset = lines.offset();
      const std::optional<std::string_view> line = lines.Next();
      if (!line) break;
      is_claimed = tracker.TryClaim(offset);
      if (is_claimed) output(*line);
    }
    output.Flush();
    return is_claimed;
  }
};

// A range is one piece of work, and is never split. A slow one so stays in its bundle, and the
// engine stops asking for more once too many others have overtaken that.
struct ReadRange {
  static OffsetRange InitialRestriction(const FileRange& /*part*/) { return {0, 1}; }

  static void Process(const FileRange& part, RestrictionTracker<OffsetRange>& tracker,
                      Emitter<std::string>& emit) {
    if (!tracker.TryClaim(int64_t{0})) return;
    RestrictionTracker<OffsetRange> lines(part.range);
    ReadLines::Process(part.file, lines, emit);
  }
};

}  // namespace

std::vector<FileInfo> MatchSome(const std::string& glob) {
  std::vector<FileInfo> files = FileSystemFor(glob).Match(glob);
  if (files.empty()) throw std::runtime_error(Format("no file matches '{}'", glob));
  return files;
}

std::optional<std::string> FirstLineFrom(const FileInfo& file, int64_t offset) {
  const std::unique_ptr<InputFile> input = FileSystemFor(file.path).Open(file.path);
  const int64_t text_start = FindTextStart(*input, file.path);
  bool skips_line = offset > text_start;
  LineReader lines(*input, skips_line ? offset - 1 : text_start, kLineBytes);
  while (lines.Refill()) {
    if (skips_line) skips_line = !lines.Next();
    if (skips_line) continue;
    if (const std::optional<std::string_view> line = lines.Next()) return std::string(*line);
  }
  return std::nullopt;
}

PCollection<std::string> ReadRanges(const PCollection<FileRange>& ranges) {
  return ranges | Named("Read", ParDo(ReadRange()));
}

}  // namespace internal

ReadText ReadText::WithoutValidation() const {
  ReadText copy = *this;
  copy.validates_ = false;
  return copy;
}

ReadText ReadText::Watching(Duration interval, std::optional<Duration> quiet_period) const {
  ReadText copy = *this;
  copy.poll_interval_ = interval;
  copy.quiet_period_ = quiet_period;
  return copy;
}

std::string ReadText::CheckedGlob(internal::Graph& graph) const {
  std::string glob = glob_;
  try {
    if (glob.empty()) throw std::invalid_argument("the path of its input is empty");
    glob = FileSystemFor(glob).Resolve(glob);
  } catch (const std::exception& error) {
    graph.Refuse(error.what());
  }
  const bool watches = poll_interval_.has_value();
  if (validates_) graph.AddCheck([glob, watches] { internal::CheckReadable(glob, watches); });
  return glob;
}

PCollection<std::string> ReadText::Expand(const PBegin& begin) const {
  const std::string glob = CheckedGlob(internal::Access::GraphOf(begin));
  const PCollection<FileInfo> files =
      poll_interval_ ? internal::WatchFiles(begin, glob, *poll_interval_, quiet_period_)
                     : begin | Impulse() | Named("Match", FlatMap(internal::MatchFiles{glob}));
  return files | Named("Read", ParDo(internal::ReadLines()));
}

}  // namespace joist
