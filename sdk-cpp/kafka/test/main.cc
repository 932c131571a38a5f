#include "catch.h"
#include "joist/pipeline.h"

// The test program is also the harness of its own pipelines.
int main(int argc, char** argv) {
  joist::Init(argc, argv);
  return joist::test::RunTests(argc, argv);
}
