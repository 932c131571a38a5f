// Collections, and how transforms are applied to them.
//
// A transform is any object with a const Expand method, which takes a PCollection or a PBegin,
// applies other transforms to it, and returns whatever its users need. `input | transform` calls
// it under the transform's name: that of its type, unless it has a Name() or is Named().
#pragma once

#include <memory>
#include <source_location>
#include <string>
#include <type_traits>
#include <utility>

#include "joist/internal/graph.h"
#include "joist/model/coder.h"

namespace joist {

class PBegin;

namespace internal {

// The base of the SDK's own transforms. An error inside one points at the user's line.
class BuiltIn {
 public:
  explicit BuiltIn(std::string name) : name_(std::move(name)) {}
  const std::string& Name() const { return name_; }

 private:
  std::string name_;
};

// The form of a transform that honours retractions.
template <typename Transform>
class Retracting;

template <typename Transform>
struct NamedTransform {
  std::string name;
  Transform transform;
};

// Captures the caller's line, which an operator cannot take as a default argument.
template <typename Input>
struct Located {
  // NOLINTNEXTLINE(google-explicit-constructor): the conversion is what captures the line.
  Located(const Input& input, std::source_location location = std::source_location::current())
      : input(input), location(location) {}

  const Input& input;
  std::source_location location;
};

// The SDK's way into its users' handles.
struct Access {
  template <typename Input>
  static Graph& GraphOf(const Input& input) {
    return *input.ref_.graph;
  }
  template <typename Input>
  static const CollectionRef& RefOf(const Input& input) {
    return input.ref_;
  }
  template <typename Handle>
  static Handle Make(CollectionRef ref) {
    return Handle(std::move(ref));
  }
};

template <typename Transform, typename Input>
concept Takes =
    requires(const Transform& transform, const Input& input) { transform.Expand(input); };

template <typename T>
concept LooksLikeFunction = requires { &T::operator(); } || requires { &T::Process; };

// Says what to write instead. An Expand that is a template is left to give its own message.
// Checks return `auto`, so that they are instantiated at once and their message comes first.
template <typename Input, typename Transform>
constexpr auto CheckCanApply() {
  if constexpr (LooksLikeFunction<Transform>) {
    static_assert(Takes<Transform, Input>,
                  "A function is not a transform: write Map(function) or ParDo(function).");
  } else if constexpr (requires { &Transform::Expand; }) {
    if constexpr (Takes<Transform, PBegin>) {
      static_assert(Takes<Transform, Input>,
                    "This transform is a source: apply it to the pipeline, not to a collection.");
    } else if constexpr (std::is_same_v<Input, PBegin>) {
      static_assert(Takes<Transform, Input>,
                    "This transform needs a collection: apply a source, such as ReadText, first.");
    } else {
      static_assert(Takes<Transform, Input>,
                    "This transform takes another element type: convert the elements with a Map "
                    "before it, for WriteText to std::string.");
    }
  }
}

template <typename Input, typename Transform>
auto ApplyAs(const std::string& name, const Located<Input>& located, const Transform& transform) {
  CheckCanApply<Input, Transform>();
  const Graph::Scope scope(Access::GraphOf(located.input), name,
                           std::is_base_of_v<BuiltIn, Transform>, located.location);
  return transform.Expand(located.input);
}

template <typename Input, typename Transform>
auto Apply(const Located<Input>& located, const Transform& transform) {
  if constexpr (requires { transform.Name(); }) {
    return ApplyAs(std::string(transform.Name()), located, transform);
  } else {
    return ApplyAs(ShortTypeName(typeid(Transform)), located, transform);
  }
}

template <typename Input, typename Transform>
auto Apply(const Located<Input>& located, const NamedTransform<Transform>& named) {
  return ApplyAs(named.name, located, named.transform);
}

}  // namespace internal

// The start of a pipeline, to which sources are applied.
class PBegin {
 public:
  template <typename Transform>
  friend auto operator|(internal::Located<PBegin> input, const Transform& transform) {
    return internal::Apply(input, transform);
  }

 protected:
  explicit PBegin(internal::CollectionRef ref) : ref_(std::move(ref)) {}

 private:
  friend struct internal::Access;

  internal::CollectionRef ref_;  // Only its graph is used.
};

// The elements that a transform will produce when the pipeline runs. A cheap handle.
template <typename T>
class PCollection {
 public:
  using Element = T;

  PBegin pipeline() const { return internal::Access::Make<PBegin>(ref_); }

  template <typename Transform>
  friend auto operator|(internal::Located<PCollection> input, const Transform& transform) {
    return internal::Apply(input, transform);
  }

 private:
  friend struct internal::Access;

  explicit PCollection(internal::CollectionRef ref) : ref_(std::move(ref)) {}

  internal::CollectionRef ref_;
};

// A collection of keys and values.
template <typename K, typename V>
using PTable = PCollection<std::pair<K, V>>;

// Gives a transform the name under which errors, metrics and plans show it.
template <typename Transform>
internal::NamedTransform<Transform> Named(std::string name, Transform transform) {
  return {std::move(name), std::move(transform)};
}

namespace internal {

// A new output of the current transform.
template <typename T>
PCollection<T> AddOutput(Graph& graph) {
  return Access::Make<PCollection<T>>(graph.AddOutput(Codec<T>::Spec()));
}

template <typename T>
inline constexpr bool kIsPair = false;
template <typename K, typename V>
inline constexpr bool kIsPair<std::pair<K, V>> = true;

}  // namespace internal
}  // namespace joist
