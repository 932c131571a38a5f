// Transforms of other languages.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "joist/foreign_transform.h"
#include "joist/internal/foreign_collection.h"
#include "joist/pcollection.h"

namespace joist {
namespace internal {

struct ExternalCall {
  struct Output {
    CoderSpec coder;
    std::string tag;  // Empty for the main output, whatever its tag.
  };

  std::string service;
  ForeignCall transform;
  std::vector<Output> outputs;
  std::vector<std::pair<std::string, CollectionRef>> inputs;
  Duration timeout = std::chrono::seconds(60);
};

// Makes the service's expansion a child of the current transform, and returns a collection for each
// output, still in the other SDK's coder. On failure it refuses the transform.
std::vector<CollectionRef> ExpandExternal(Graph& graph, const ExternalCall& call);

}  // namespace internal

// A transform that the expansion service at HOST:PORT provides, and whose workers the runner starts
// beside this program's. `Out` has the element type of each output that is wanted, and the result
// is nothing, a collection, or a tuple of them.
//
//   auto trips = pipeline | External<Trip>("localhost:8097", PythonTransform(name, arguments));
//
// The service is asked when the transform is applied, and must run until the job is submitted. A
// failure is reported by Pipeline::Run().
template <typename... Out>
class External : public internal::BuiltIn {
 public:
  External(std::string service, ForeignTransform transform)
      : BuiltIn("External(" + transform.call_.name + ")"),
        call_{std::move(service), std::move(transform.call_), {{internal::Codec<Out>::Spec()}...}} {
  }

  // Adds an input under its tag. The collection to the left of `|`, if any, has the tag "input".
  template <typename T>
  External WithInput(std::string tag, const PCollection<T>& input) const {
    External copy = *this;
    copy.call_.inputs.emplace_back(std::move(tag), internal::Access::RefOf(input));
    return copy;
  }

  // Names the output for each of `Out`. A single one needs no name if it is the transform's only
  // output, or is called "output".
  template <typename... Tag>
  External WithOutputs(const Tag&... tags) const {
    static_assert(sizeof...(Tag) == sizeof...(Out), "WithOutputs takes one tag for each type.");
    External copy = *this;
    copy.call_.outputs = {{internal::Codec<Out>::Spec(), std::string(tags)}...};
    return copy;
  }

  // How long the service may take to answer. By default, a minute.
  External WithTimeout(Duration timeout) const {
    External copy = *this;
    copy.call_.timeout = timeout;
    return copy;
  }

  template <typename T>
  auto Expand(const PCollection<T>& input) const {
    return WithInput("input", input).Expand(input.pipeline());
  }

  auto Expand(const PBegin& begin) const {
    return AdoptAll(internal::ExpandExternal(internal::Access::GraphOf(begin), call_),
                    std::index_sequence_for<Out...>());
  }

 private:
  template <size_t... kIndex>
  static auto AdoptAll([[maybe_unused]] const std::vector<internal::CollectionRef>& outputs,
                       std::index_sequence<kIndex...> /*indexes*/) {
    if constexpr (sizeof...(Out) == 1) {
      return internal::Adopt<Out...>(outputs.front());
    } else if constexpr (sizeof...(Out) > 1) {
      return std::tuple{internal::Adopt<Out>(outputs[kIndex])...};
    }
  }

  internal::ExternalCall call_;
};

}  // namespace joist
