// A transform that an expansion service offers, with its types erased.
#pragma once

#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/internal/foreign_collection.h"

namespace joist::internal {

struct ServedTransform {
  // Decodes the configuration, and expands the transform inside the current one.
  using Apply = std::vector<CollectionRef> (*)(ByteReader& configuration, const PBegin& begin,
                                               const std::vector<CollectionRef>& inputs);

  std::string description;
  RowType configuration;
  std::vector<std::string> input_tags;
  std::vector<CoderSpec> input_coders;
  std::vector<std::string> output_tags;
  Apply apply = nullptr;
};

template <typename Result>
inline constexpr size_t kOutputCount = std::is_void_v<Result> ? 0 : 1;
template <typename... Collection>
inline constexpr size_t kOutputCount<std::tuple<Collection...>> = sizeof...(Collection);

template <typename T>
std::vector<CollectionRef> RefsOf(const PCollection<T>& output) {
  return {Access::RefOf(output)};
}

template <typename... T>
std::vector<CollectionRef> RefsOf(const std::tuple<PCollection<T>...>& outputs) {
  return std::apply([](const auto&... each) { return std::vector{Access::RefOf(each)...}; },
                    outputs);
}

// `In` has the element type of each input.
template <typename Transform, typename Result, typename... In>
class TransformEraser {
 public:
  static ServedTransform Erase() {
    ServedTransform served{.input_tags = InputTags(),
                           .input_coders = {Codec<In>::Spec()...},
                           .output_tags = OutputTags(),
                           .apply = &Apply};
    if constexpr (RowStruct<Transform>) served.configuration = FieldCodec<Transform>::Type();
    return served;
  }

 private:
  static_assert(RowStruct<Transform> || std::is_empty_v<Transform>,
                "A served transform is configured by its fields: name them in kFieldNames.");

  static std::vector<std::string> InputTags() {
    if constexpr (requires { Transform::kInputTags; }) {
      static_assert(std::size(Transform::kInputTags) == sizeof...(In),
                    "kInputTags needs one tag for each parameter of Expand.");
      return {std::begin(Transform::kInputTags), std::end(Transform::kInputTags)};
    } else {
      static_assert(sizeof...(In) <= 1, "Name the transform's inputs in kInputTags.");
      return std::vector<std::string>(sizeof...(In), "input");
    }
  }

  static std::vector<std::string> OutputTags() {
    if constexpr (requires { Transform::kOutputTags; }) {
      static_assert(std::size(Transform::kOutputTags) == kOutputCount<Result>,
                    "kOutputTags needs one tag for each collection that Expand returns.");
      return {std::begin(Transform::kOutputTags), std::end(Transform::kOutputTags)};
    } else {
      static_assert(kOutputCount<Result> <= 1, "Name the transform's outputs in kOutputTags.");
      return std::vector<std::string>(kOutputCount<Result>, "output");
    }
  }

  static std::vector<CollectionRef> Apply(ByteReader& configuration, const PBegin& begin,
                                          const std::vector<CollectionRef>& inputs) {
    Transform transform{};
    if constexpr (RowStruct<Transform>) FieldCodec<Transform>::Decode(configuration, transform);
    if constexpr (std::is_void_v<Result>) {
      Expand(transform, begin, inputs, std::index_sequence_for<In...>());
      return {};
    } else {
      return RefsOf(Expand(transform, begin, inputs, std::index_sequence_for<In...>()));
    }
  }

  template <size_t... kIndex>
  static Result Expand(const Transform& transform, const PBegin& begin,
                       [[maybe_unused]] const std::vector<CollectionRef>& inputs,
                       std::index_sequence<kIndex...> /*indexes*/) {
    [[maybe_unused]] const std::tuple adopted{Adopt<In>(inputs[kIndex])...};

    // A scope of its own keeps the caller's transform a composite, whose tags the caller may
    // change.
    const Graph::Scope scope(Access::GraphOf(begin), ShortTypeName(typeid(Transform)),
                             /*is_built_in=*/false, std::source_location::current());
    if constexpr (sizeof...(In) == 0) {
      return transform.Expand(begin);
    } else {
      return transform.Expand(std::get<kIndex>(adopted)...);
    }
  }
};

template <typename Transform, typename Base, typename Result>
ServedTransform EraseTransform(Result (Base::* /*expand*/)(const PBegin&) const) {
  return TransformEraser<Transform, Result>::Erase();
}

template <typename Transform, typename Base, typename Result, typename... In>
ServedTransform EraseTransform(Result (Base::* /*expand*/)(const PCollection<In>&...) const) {
  return TransformEraser<Transform, Result, In...>::Erase();
}

}  // namespace joist::internal
