#include "io/text_file.h"

#include <string>
#include <vector>

#include "catch.h"
#include "io/compressor.h"
#include "io/line_reader.h"
#include "memory_file.h"

namespace joist::test {
namespace {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
using Strings = std::vector<std::string>;

Strings LinesOf(const std::string& bytes, const internal::TextOptions& options = {},
                size_t buffer_bytes = 1000) {
  internal::TextFile file = TextInMemory(bytes, options);
  internal::LineReader reader(file, file.start(), buffer_bytes);
  Strings lines;
  while (reader.Refill()) {
    while (const auto line = reader.Next()) lines.emplace_back(*line);
  }
  return lines;
}

std::string Packed(const std::string& suffix, const std::string& text) {
  const auto compressor = internal::CompressorFor(suffix);
  const std::string start(compressor->Add(text));
  return start + std::string(compressor->Finish());
}

template <typename Char>
std::string BytesOf(const std::basic_string<Char>& text, bool is_big_endian = false) {
  std::string bytes;
  for (const Char c : text) {
    for (size_t i = 0; i < sizeof(Char); ++i) {
      bytes += static_cast<char>(c >> 8 * (is_big_endian ? sizeof(Char) - 1 - i : i));
    }
  }
  return bytes;
}

TEST_CASE("UTF-16 and UTF-32 read as UTF-8 does, with or without their mark") {
  const bool is_big_endian = GENERATE(false, true);
  const size_t start = GENERATE(0, 1);
  const Strings expected{"café", "😀"};
  CHECK(LinesOf(BytesOf(u"\ufeffcafé\r\n😀"s.substr(start), is_big_endian)) == expected);
  CHECK(LinesOf(BytesOf(U"\ufeffcafé\r\n😀"s.substr(start), is_big_endian)) == expected);
}

TEST_CASE("a character is converted whole wherever a chunk ends") {
  std::u16string wide = u"\ufeff";
  std::string narrow;
  for (int i = 0; i < 50'000; ++i) {
    wide += u"😀";
    narrow += "😀";
  }
  CHECK((LinesOf(BytesOf(wide)) == Strings{narrow}));
  CHECK((LinesOf(Packed(".gz", BytesOf(wide))) == Strings{narrow}));
}

TEST_CASE("a named encoding holds for files that have no mark") {
  CHECK(LinesOf("caf\xe9 \x80", {.encoding = "windows-1252"}) == Strings{"café €"});
  CHECK(LinesOf("\ufeffcafé", {.encoding = "windows-1252"}) == Strings{"café"});
  CHECK(LinesOf("a\0b\0"s, {.encoding = "utf-8"}) == Strings{"a\0b\0"s});
}

TEST_CASE("the last letter of a file is kept where an accent could have followed it") {
  CHECK(LinesOf("ab\nxin", {.encoding = "windows-1258"}) == Strings{"ab", "xin"});
  CHECK(LinesOf("\xe0\xe1", {.encoding = "windows-1255"}) == Strings{"\u05d0\u05d1"});
}

TEST_CASE("text that is not in its encoding is reported with its line") {
  const std::string start = BytesOf(u"\ufeffa\r\nb\rc"s);
  CHECK_THROWS_WITH(LinesOf(start + "\0\xd8x\0"s),
                    "'file', line 3: the text is not valid UTF-16LE");
  CHECK_THROWS_WITH(LinesOf(start + "x"), "'file', line 3: the UTF-16LE data is cut short");
}

TEST_CASE("all members of a compressed file are read") {
  const std::string suffix = GENERATE(".gz", ".zst");
  CHECK(LinesOf(Packed(suffix, "\ufeffa\nb") + Packed(suffix, "") + Packed(suffix, "c\nd\n")) ==
        Strings{"a", "bc", "d"});
  CHECK(LinesOf(Packed(suffix, "")).empty());
}

TEST_CASE("the padding that tools add to compressed files is passed over") {
  CHECK(LinesOf(Packed(".gz", "a") + std::string(100'000, '\0')) == Strings{"a"});
  CHECK(LinesOf("\x50\x2a\x4d\x18\2\0\0\0.."s + Packed(".zst", "a")) == Strings{"a"});
}

TEST_CASE("a compressed file that is cut short, changed or followed by text is refused") {
  const std::string packed = Packed(GENERATE(".gz", ".zst"), "one\ntwo\nthree\n");
  for (size_t size = 4; size < packed.size(); ++size) {
    CHECK_THROWS_WITH(LinesOf(packed.substr(0, size)), HasText("data is cut short"));
  }
  std::string changed = packed;
  changed[14] ^= 1;
  CHECK_THROWS_WITH(LinesOf(changed), HasText("'file', line"));
  CHECK_THROWS_WITH(LinesOf(packed + "four and five\n"), HasText("'file', line 4"));
}

TEST_CASE("files that are known not to be text are refused") {
  CHECK_THROWS_WITH(LinesOf("PK\3\4 and more"), HasText("zip archive or a workbook"));
  CHECK_THROWS_WITH(LinesOf("\xd0\xcf\x11\xe0 and more"), HasText("Office document"));
  CHECK_THROWS_WITH(LinesOf("\3757zXZ and more"), HasText("xz or bzip2"));
  CHECK_THROWS_WITH(LinesOf(Packed(".gz", Packed(".gz", "a"))), HasText("compressed twice"));
  CHECK_THROWS_WITH(LinesOf(Packed(".gz", std::string(257, 'x') + "ustar\0"s)), HasText("tar"));
}

TEST_CASE("the limit on a line is exact, with every ending and size of buffer") {
  for (const std::string ending : {"", "\n", "\r", "\r\n", "\rz"}) {
    for (const size_t buffer_bytes : {1, 3, 5, 6, 7, 100}) {
      CAPTURE(ending, buffer_bytes);
      const internal::TextOptions options{.max_line_bytes = 5};
      CHECK(LinesOf("a\r\n\r12345" + ending, options, buffer_bytes).at(2) == "12345");
      CHECK_THROWS_WITH(LinesOf("a\r\n\r123456" + ending, options, buffer_bytes),
                        "'file', line 3: the line is longer than the limit of 5 bytes, which "
                        "WithMaxLineBytes() sets");
    }
  }
}

}  // namespace
}  // namespace joist::test
