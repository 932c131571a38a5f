// The names by which the SDK's pipelines speak to its harness.
#pragma once

#include <cstddef>
#include <string>

namespace joist::internal {

// The URN of a DoFn or CombineFn whose payload comes from FunctionPayload().
inline constexpr const char* kCppFunctionUrn = "joist:function:cpp:v1";

// Local names of a transform's collections are one of these letters, then an index.
inline constexpr char kInputTag = 'i';
inline constexpr char kSideInputTag = 's';
inline constexpr char kOutputTag = 'o';

inline std::string LocalName(char tag, size_t index) { return tag + std::to_string(index); }

}  // namespace joist::internal
