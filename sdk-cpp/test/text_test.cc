#include "joist/io/text.h"

#include <algorithm>
#include <atomic>
#include <cctype>
#include <chrono>
#include <random>
#include <thread>

#include "engines.h"
#include "io/line_reader.h"
#include "joist/testing/assert_that.h"
#include "joist/transforms/tokenize.h"
#include "memory_file.h"
#include "surroundings.h"

namespace joist::test {
namespace {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
using Strings = std::vector<std::string>;
using Names = std::set<std::string>;
using Lines = std::multiset<std::string>;

// Each line from `start` on, after its offset.
std::vector<std::pair<int64_t, std::string>> CutNaively(const std::string& text, size_t start) {
  std::vector<std::pair<int64_t, std::string>> lines;
  while (start < text.size()) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    lines.emplace_back(start, text.substr(start, end - start));
    start = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
  return lines;
}

TEST_CASE("lines are cut alike from every offset and with every size of buffer") {
  for (int seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const std::string_view characters = seed % 2 == 0 ? "abcd\n" : "ab\r\n";
    std::string text(random() % 20, ' ');
    for (char& c : text) c = characters[random() % characters.size()];
    internal::TextFile file = TextInMemory(text);

    for (size_t start = 0; start <= text.size(); ++start) {
      for (const size_t buffer_bytes : {1, 2, 3, 5, 64}) {
        CAPTURE(seed, start, buffer_bytes);
        internal::LineReader reader(file, static_cast<int64_t>(start), buffer_bytes);
        std::vector<std::pair<int64_t, std::string>> lines;
        while (reader.Refill()) {
          for (int64_t at = reader.offset(); const auto line = reader.Next();
               at = reader.offset()) {
            lines.emplace_back(at, *line);
          }
        }
        REQUIRE(lines == CutNaively(text, start));
      }
    }
  }
}

TEST_CASE("ReadText gives the lines of every matching file") {
  const ScratchDirectory files;
  files.Write("unix.txt", "a\n\nb\n");
  files.Write("windows.txt",
              "\xef\xbb\xbf"
              "c\r\nd");
  files.Write("mac.txt", "e\rf\r");
  files.Write("latin.txt", "caf\xe9\0!\n"s);
  files.Write("empty.txt", "");
  files.Write("mark.txt", "\xef\xbb\xbf");
  files.Write("other[1].csv", "g\n");
  std::filesystem::create_directory(files / "directory.txt");

  const Pipeline pipeline(OnEachEngine());
  pipeline | ReadText(files / "*.txt") |
      AssertThat(HasElements(Strings{"a", "", "b", "c", "d", "e", "f", "caf\xe9\0!"s}));
  pipeline | ReadText("file://" + files / "other[1].csv") | AssertThat(HasElements({"g"}));
  CheckSucceeds(pipeline);
}

TEST_CASE("ReadText gives each line once, wherever in it the file is split") {
  constexpr size_t kSplitPoint = size_t{1} << 20;
  const std::string tail = "\nab\r\ncd\re\n\n\r\r\n\r\nlast";
  const ScratchDirectory files;
  Strings expected;
  for (size_t shift = 0; shift <= tail.size(); ++shift) {
    const std::string mark = shift % 2 == 0 ? "\xef\xbb\xbf" : "";
    files.Write(std::to_string(shift),
                mark + std::string(kSplitPoint - mark.size() - shift, 'x') + tail);
    expected.insert(expected.end(), {"xxxxx", "ab", "cd", "e", "", "", "", "", "last"});
  }

  const Pipeline pipeline;
  pipeline | ReadText(files / "*") | Map([](std::string_view line) { return line.substr(0, 5); }) |
      AssertThat(HasElements(expected));
  CheckSucceeds(pipeline);
}

std::atomic<int> bundles_started;

// Is slow until the runner has split the work several times.
struct DawdleUntilSplit {
  static constexpr int kEnoughBundles = 4;

  static void StartBundle() { ++bundles_started; }

  static void Process(std::string_view line, Emitter<std::string>& emit) {
    if (bundles_started < kEnoughBundles)
      std::this_thread::sleep_for(std::chrono::microseconds(300));
    emit(line);
  }
};

TEST_CASE("ReadText gives each line once when it is split while it claims batches of lines") {
  const ScratchDirectory files;
  Strings expected;
  std::string text;
  for (int i = 0; i < 100'000; ++i) text += expected.emplace_back(std::to_string(i)) + "\n";
  files.Write("numbers", text);
  bundles_started = 0;

  const Pipeline pipeline({.parallelism = DawdleUntilSplit::kEnoughBundles});
  pipeline | ReadText(files / "numbers") | ParDo(DawdleUntilSplit()) |
      AssertThat(HasElements(expected));
  CheckSucceeds(pipeline);
  CHECK(bundles_started >= DawdleUntilSplit::kEnoughBundles);
}

TEST_CASE("ReadText refuses what it would misread") {
  const ScratchDirectory files;
  const auto check = [](const std::string& path, const std::string& cause) {
    const Pipeline pipeline;
    pipeline | ReadText(path);
    CheckFailsWith(pipeline, cause);
  };
  check("", "is empty");
  check(files / "*", "no file matches");
  check(files / "**/*.txt", "cannot have '**'");
  check(files.path(), "is a directory");
  check("/dev/null", "not a regular file");
  check("unknown://bucket/file", "no file system serves");
  check(files.Write("packed", "BZh91AY&SY and more"), "is compressed with xz or bzip2");
}

TEST_CASE("ReadText refuses options that cannot work") {
  const auto check = [](const ReadText& read, const std::string& cause) {
    const Pipeline pipeline;
    pipeline | read;
    CheckFailsWith(pipeline, cause);
  };
  check(ReadText("file").WithEncoding("klingon"), "'klingon' is no encoding");
  check(ReadText("file").WithMaxLineBytes(0), "takes a positive number");
}

TEST_CASE("a line past the limit is named by its number, whichever range meets it") {
  const ScratchDirectory files;
  std::string text;
  for (int i = 0; i < 30'000; ++i) text += std::string(70, 'x') + "\r\n";
  const Pipeline pipeline;
  pipeline | ReadText(files.Write("long", text + std::string(71, 'x'))).WithMaxLineBytes(70);
  CheckFailsWith(pipeline, "long', line 30001: the line is longer than the limit of 70 bytes");
}

TEST_CASE("compressed shards have their header, and are read once however they are split") {
  const auto [suffix, magic] =
      GENERATE(std::pair(".gz", "\x1f\x8b"), std::pair(".zst", "\x28\xb5"));
  std::mt19937 random(1);
  Strings lines(40, std::string(60'000, ' '));
  for (std::string& line : lines) {
    for (char& c : line) c = static_cast<char>('0' + random() % 64);
  }
  const ScratchDirectory files;
  const Pipeline writing;
  writing | Create(lines) | WriteText(files / "p").WithShards(1).WithSuffix(suffix).WithHeader("h");
  CheckSucceeds(writing);
  const std::string packed = ContentsOf(files / "p-00000-of-00001" + suffix);
  CHECK(packed.starts_with(magic));
  CHECK(packed.size() > size_t{1} << 20);  // Enough for two ranges.

  lines.emplace_back("h");
  const Pipeline reading;
  reading | ReadText(files / "p-*") | AssertThat(HasElements(lines));
  CheckSucceeds(reading);
}

TEST_CASE("without validation, a missing input fails the job instead") {
  const ScratchDirectory files;
  const Pipeline pipeline;
  pipeline | ReadText(files / "missing").WithoutValidation();
  const PipelineResult result = pipeline.Run();
  CHECK_FALSE(result.job_id.empty());
  CHECK_THAT(result.error, HasText("no file matches '" + files / "missing"));
}

TEST_CASE("WriteText writes as many shards as it is told, and gives their names") {
  const ScratchDirectory output;
  const Strings lines = GENERATE(Strings{}, Strings{"a"}, Strings{"a", "", "b", "a", "c"});
  const Pipeline pipeline(OnEachEngine());
  pipeline | Create(lines) | WriteText(output / "p").WithShards(2).WithSuffix(".txt") |
      AssertThat(HasElements({output / "p-00000-of-00002.txt", output / "p-00001-of-00002.txt"}));
  CheckSucceeds(pipeline);
  CHECK(output.Names() == Names{"p-00000-of-00002.txt", "p-00001-of-00002.txt"});
  CHECK(output.Lines() == Lines(lines.begin(), lines.end()));
}

TEST_CASE("WriteText makes its directory, and one empty file of no lines") {
  const ScratchDirectory output;
  const Pipeline pipeline(OnEachEngine());
  pipeline | Create(Strings{}) | WriteText(output / "new/deep/p");
  CheckSucceeds(pipeline);
  CHECK(std::filesystem::file_size(output / "new/deep/p-00000-of-00001") == 0);
}

TEST_CASE("WriteText replaces the shards of an earlier run, and no other file") {
  const ScratchDirectory output;
  for (const char* name : {"p-00000-of-00001", "p-00000-of-00002", "p-00001-of-00002"}) {
    output.Write(name, "old\n");
  }
  Names names{"p", "p-00000-of-00002.txt", "q-00000-of-00002", "p-notes-of-today"};
  for (const std::string& name : names) output.Write(name, "");

  const Pipeline pipeline;
  const std::string prefix = GENERATE("p", "/p", "./p");
  pipeline | Create({"new"}) | WriteText(output / prefix);
  CheckSucceeds(pipeline);
  names.insert("p-00000-of-00001");
  CHECK(output.Names() == names);
  CHECK(output.Lines() == Lines{"new"});
}

TEST_CASE("a failed job leaves the output directory as it was") {
  const ScratchDirectory output;
  output.Write("p-00000-of-00001", "old\n");
  const auto is_good = [](std::string_view line) {
    if (line == "bad") throw std::runtime_error("a bad line");
    return true;
  };
  Strings lines(1000, "good");
  lines.emplace_back("bad");

  const Pipeline pipeline;
  pipeline | Create(lines) | Filter(is_good) | WriteText(output / "p");
  CheckFailsWith(pipeline, "a bad line");
  CHECK(output.Names() == Names{"p-00000-of-00001"});
  CHECK(output.Lines() == Lines{"old"});
}

TEST_CASE("WriteText refuses a place or a number of shards that cannot work") {
  const ScratchDirectory output;
  const auto check = [](const WriteText& write, const std::string& cause) {
    const Pipeline pipeline;
    pipeline | Create({"a"}) | write;
    CheckFailsWith(pipeline, cause);
  };
  check(WriteText(output / ""), "does not end in the start of a file name");
  check(WriteText(output / "p").WithShards(0), "WithShards takes 1 to 99999, not 0");
  check(WriteText(output.Write("file", "") + "/p"), "cannot create files in");
  CHECK(output.Names() == Names{"file"});
}

Strings TokenizeNaively(const Strings& texts, bool (*is_inside)(unsigned char)) {
  Strings tokens;
  for (const std::string& text : texts) {
    for (size_t i = 0; i < text.size(); ++i) {
      if (!is_inside(text[i])) continue;
      if (i == 0 || !is_inside(text[i - 1])) tokens.emplace_back();
      tokens.back() += text[i];
    }
  }
  return tokens;
}

TEST_CASE("Tokenize agrees with a loop over the characters") {
  std::mt19937 random(1);
  Strings texts;
  for (size_t size = 0; size <= 260; ++size) {
    // From noise, through long runs of letters, to nothing else.
    for (const unsigned noise : {1, 3, 40, 100'000}) {
      for (char& c : texts.emplace_back(size, 'q')) {
        if (random() % noise == 0) c = static_cast<char>(random());
      }
    }
  }
  const Pipeline pipeline;
  const auto input = pipeline | Create(texts);
  const auto check = [&](const char* characters, bool (*is_inside)(unsigned char)) {
    input | Tokenize(characters) | AssertThat(HasElements(TokenizeNaively(texts, is_inside)));
  };
  check("A-Za-z'", [](unsigned char c) { return std::isalpha(c) != 0 || c == '\''; });
  check("^ \t0-9", [](unsigned char c) { return c != ' ' && c != '\t' && std::isdigit(c) == 0; });
  check("q^-", [](unsigned char c) { return c == 'q' || c == '^' || c == '-'; });
  CheckSucceeds(pipeline);
}

TEST_CASE("Tokenize refuses characters that it cannot list") {
  const Pipeline pipeline;
  pipeline | Create({"a"}) | Tokenize(GENERATE("", "^", "z-a", "a-z\xc3\xa9"));
  CheckFailsWith(pipeline, "'Tokenize' (text_test.cc:");
}

}  // namespace
}  // namespace joist::test
