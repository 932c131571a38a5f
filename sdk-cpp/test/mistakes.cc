// What must not compile. CMakeLists.txt turns on one mistake at a time, and expects its message.

#ifdef MISTAKE

#include <unordered_set>

#include "joist/transforms/count.h"
#include "joist/transforms/retractions.h"

void Apply(const joist::PCollection<int>& numbers, int limit) {
#if MISTAKE == 1
  numbers | joist::Filter([limit](int n) { return n < limit; });
#elif MISTAKE == 2
  numbers | joist::Map([](const int& n) { return &n; });
#elif MISTAKE == 3
  numbers | joist::Map([](const std::string& text) { return text; });
#elif MISTAKE == 4
  numbers | joist::Map([](int n) { return std::unordered_set{n}; }) | joist::Count();
#elif MISTAKE == 5
  numbers | joist::WithRetractions() | joist::ParDo([](int /*stored*/) {});
#endif
}

#endif
