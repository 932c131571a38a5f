// Catch2, whichever of versions 2 and 3 is installed.
#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

namespace joist::test {

// Matches a string that contains `text`. The two versions name this matcher differently.
inline auto HasText(const std::string& text) {
#if __has_include(<catch2/catch_all.hpp>)
  return Catch::Matchers::ContainsSubstring(text);
#else
  return Catch::Matchers::Contains(text);
#endif
}

// Runs the tests that the command line selects, for a test program that has its own main.
int RunTests(int argc, char** argv);

}  // namespace joist::test
