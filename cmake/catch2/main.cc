#define CATCH_CONFIG_RUNNER
#include "catch.h"

int joist::test::RunTests(int argc, char** argv) { return Catch::Session().run(argc, argv); }

// Weak, so that a test program may define its own.
[[gnu::weak]] int main(int argc, char** argv) { return joist::test::RunTests(argc, argv); }
