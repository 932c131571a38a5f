#include "joist/model/printable.h"

#include "catch.h"

namespace joist::internal {
namespace {

TEST_CASE("what a terminal would obey is spelled out") {
  CHECK(Printable("\x1b[2Jgone\r\a\x7f") == R"(\x1b[2Jgone\x0d\x07\x7f)");
  CHECK(Printable("\xc2\x9b") == R"(\x9b)");
  CHECK(Printable(std::string{'\xe2', '\x80', '\xae'}) == R"(\u202e)");
  CHECK(Printable("\x9b") == "\uFFFD");
}

TEST_CASE("ordinary text is printed as it is") {
  CHECK(Printable("Größe\t語 🙂\n") == "Größe\t語 🙂\n");
  CHECK(PrintableLine("a\tb\nc") == R"(a\tb\nc)");
}

TEST_CASE("counts and sizes are written as people write them") {
  CHECK(CountOf(1, "bundle") == "1 bundle");
  CHECK(CountOf(1'234'567, "bundle") == "1,234,567 bundles");
  CHECK(CountOf(-123, "bundle") == "-123 bundles");
  CHECK(SizeOf(1'023) == "1023 B");
  CHECK(SizeOf(3 << 19) == "1.5 MiB");
  CHECK(SizeOf(UINT64_MAX) == "16 EiB");
}

}  // namespace
}  // namespace joist::internal
