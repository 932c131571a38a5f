// What must not compile, each with a part of the sentence that the compiler must give for it.
// integration/python/test_compile_errors.py compiles this file and reads the `Expect` comments.

#ifdef JOIST_MISTAKES

#include <unordered_set>

#include <joist/joist.h>

using Numbers = joist::PCollection<int>;

void Capture(const Numbers& numbers, int limit) {
  // Expect: write Bind(lambda, values...)
  numbers | joist::Filter([limit](int n) { return n < limit; });
}

void NoCoder(const Numbers& numbers) {
  // Expect: This type has no coder
  numbers | joist::Map([](const int& n) { return &n; });
}

void WrongParameter(const Numbers& numbers) {
  // Expect: first parameter must accept the collection's element type
  numbers | joist::Map([](const std::string& text) { return text; });
}

void GroupWithoutKeys(const Numbers& numbers) {
  // Expect: needs std::pair elements: apply WithKeys before it
  numbers | joist::GroupByKey();
}

struct Remember {
  void Process(int n) { last.Write(n); }

  joist::ValueState<int> last{"last"};
};

void StateWithoutKeys(const Numbers& numbers) {
  // Expect: State and timers are kept per key: apply WithKeys first
  numbers | joist::ParDo(Remember());
}

int Twice(int n);

void FunctionPointer(const Numbers& numbers) {
  // Expect: write a lambda that calls it
  numbers | joist::Map(Twice);
}

void WriteNumbers(const Numbers& numbers) {
  // Expect: convert the elements with a Map before it
  numbers | joist::WriteText("out");
}

void BareLambda(const Numbers& numbers) {
  // Expect: write Map(function) or ParDo(function)
  numbers | [](int n) { return n; };
}

void ReturnFromParDo(const Numbers& numbers) {
  // Expect: use Map, or take an Emitter<T>&
  numbers | joist::ParDo([](int n) { return n; });
}

void NoReturnFromMap(const Numbers& numbers) {
  // Expect: return one, or use ParDo
  numbers | joist::Map([](int /*n*/) {});
}

void NoSideInput(const Numbers& numbers) {
  // Expect: pass AsSingleton(collection) or the like
  numbers | joist::Filter([](int n, int limit) { return n < limit; });
}

void SourceInTheMiddle(const Numbers& numbers) {
  // Expect: apply it to the pipeline
  numbers | joist::ReadText("in");
}

void NoSource(const joist::Pipeline& pipeline) {
  // Expect: apply a source, such as ReadText, first
  pipeline | joist::WriteText("out");
}

void UnorderedKey(const Numbers& numbers) {
  // Expect: they cannot be grouped: use an ordered container
  numbers | joist::Map([](int n) { return std::unordered_set{n}; }) | joist::Count();
}

void StoreRetractions(const Numbers& numbers) {
  // Expect: would take a retraction for a value
  numbers | joist::WithRetractions() | joist::ParDo([](int /*stored*/) {});
}

#endif
