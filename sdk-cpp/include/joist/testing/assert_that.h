// Assertions on a whole collection, for tests. One that fails, or never runs, fails Run().
//
//   squares | AssertThat(HasElements({1, 4, 9}));
//   errors | AssertThat(IsEmpty());
//   sample | AssertThat([](const std::vector<int>& all) { return all.size() == 3; });
#pragma once

#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/pcollection.h"
#include "joist/testing/show.h"
#include "joist/transforms/create.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {

// Throws what is missing and what is extra.
void CheckSameElements(std::vector<std::string> expected, std::vector<std::string> actual);

[[noreturn]] void ThrowPredicateIsFalse(std::vector<std::string> elements);

// Tells Pipeline::Run() that the current transform's assertion held.
void CountPassedAssertion();

template <typename T>
struct SameElements {
  void Process(const Bytes& /*impulse*/, const Iterable<T>& elements) const {
    CheckSameElements(expected, ShowEach(elements));
    CountPassedAssertion();
  }

  std::vector<std::string> expected;
};

template <typename T, typename Predicate>
struct Satisfies {
  void Process(const Bytes& /*impulse*/, const Iterable<T>& elements) {
    const std::vector<T> all = elements.ToVector();
    if (!predicate(all)) ThrowPredicateIsFalse(ShowEach(all));
    CountPassedAssertion();
  }

  Predicate predicate;
};

}  // namespace internal

// Exactly these elements, each as often as here, in any order. They are converted to the
// collection's type. The values inside an Iterable may be in any order too.
template <typename Expected>
class HasElements {
 public:
  template <typename Items>
  explicit HasElements(const Items& elements) : elements_(elements.begin(), elements.end()) {}
  explicit HasElements(std::initializer_list<Expected> elements) : elements_(elements) {}

  template <typename T>
  internal::SameElements<T> CheckFor() const {
    return {internal::ShowEach(std::vector<T>(elements_.begin(), elements_.end()))};
  }

 private:
  std::vector<Expected> elements_;
};

template <typename Items>
HasElements(const Items&) -> HasElements<typename Items::value_type>;

class IsEmpty {
 public:
  template <typename T>
  internal::SameElements<T> CheckFor() const {
    return {};
  }
};

// Takes HasElements, IsEmpty, or a function from a `const std::vector<T>&` of all the elements to
// a bool. Such a function may also throw a message of its own.
template <typename Condition>
class AssertThat : public internal::BuiltIn {
 public:
  explicit AssertThat(Condition condition)
      : BuiltIn("AssertThat"), condition_(std::move(condition)) {}

  // The collection is a side input, so the check runs even if it is empty.
  template <typename T>
  void Expand(const PCollection<T>& input) const {
    internal::Access::GraphOf(input).current().is_assertion = true;
    input.pipeline() | Impulse() | Named("Check", ParDo(MakeCheck<T>(), AsIterable(input)));
  }

 private:
  template <typename T>
  auto MakeCheck() const {
    if constexpr (requires { condition_.template CheckFor<T>(); }) {
      return condition_.template CheckFor<T>();
    } else {
      internal::CheckCanTravel<Condition>();
      return internal::Satisfies<T, Condition>{condition_};
    }
  }

  Condition condition_;
};

}  // namespace joist
