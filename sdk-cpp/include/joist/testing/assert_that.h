// Assertions on a whole collection, for tests. One that fails, or never runs, fails Run().
//
//   squares | AssertThat(HasElements({1, 4, 9}));
//   errors | AssertThat(IsEmpty());
//   sample | AssertThat([](const std::vector<int>& all) { return all.size() == 3; });
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/pcollection.h"
#include "joist/testing/show.h"
#include "joist/transforms/create.h"
#include "joist/transforms/pardo.h"
#include "joist/transforms/window_into.h"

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

// The panes that an assertion is about. What is empty matches all.
struct PaneSelector {
  bool Matches(const ElementInfo& info) const {
    return window.value_or(info.window) == info.window &&
           timing.value_or(info.pane.timing) == info.pane.timing &&
           (!is_final || info.pane.is_last);
  }

  std::optional<IntervalWindow> window;
  std::optional<PaneInfo::Timing> timing;
  bool is_final = false;
};

// Also forgets the pane, since in a side input a later one would replace an earlier one.
template <typename T>
struct SelectPanes {
  void Process(const T& element, const ElementInfo& info, Emitter<T>& emit) const {
    if (!selector.Matches(info)) return;
    Output<T>::Of(emit).SetInfo({info.timestamp, info.window});
    emit(element);
  }

  PaneSelector selector;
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

 private:
  template <typename>
  friend class AssertThat;

  template <typename T>
  internal::SameElements<T> CheckFor() const {
    return {internal::ShowEach(std::vector<T>(elements_.begin(), elements_.end()))};
  }

  std::vector<Expected> elements_;
};

template <typename Items>
HasElements(const Items&) -> HasElements<typename Items::value_type>;

class IsEmpty {
 private:
  template <typename>
  friend class AssertThat;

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

  // By default it is about all windows and panes together. These narrow it.
  AssertThat InWindow(const IntervalWindow& window) const {
    return Selecting({window, selector_.timing, selector_.is_final});
  }
  AssertThat InPanes(PaneInfo::Timing timing) const {
    return Selecting({selector_.window, timing, selector_.is_final});
  }
  AssertThat InFinalPane() const { return Selecting({selector_.window, selector_.timing, true}); }

  // The collection is a side input, so the check runs even if it is empty.
  template <typename T>
  void Expand(const PCollection<T>& input) const {
    internal::Graph& graph = internal::Access::GraphOf(input);
    graph.current().is_assertion = true;
    const PCollection<T> all = input | Named("Select", ParDo(internal::SelectPanes<T>{selector_})) |
                               WindowInto(GlobalWindows());
    input.pipeline() | Impulse() | Named("Check", ParDo(MakeCheck<T>(), AsIterable(all)));
  }

 private:
  AssertThat Selecting(const internal::PaneSelector& selector) const {
    AssertThat copy = *this;
    copy.selector_ = selector;
    return copy;
  }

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
  internal::PaneSelector selector_;
};

}  // namespace joist
