// How a harness finds the functions of a pipeline. It is the same program as the one that built
// the pipeline, so every function that the pipeline can name has registered itself before main.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>

#include "joist/harness/operator.h"
#include "joist/model/coder.h"

namespace joist::internal {

// Returns null for a phase that the function does not have.
using OperatorFactory = std::unique_ptr<Operator> (*)(Phase phase, ByteReader& fields,
                                                      OperatorContext& context);

// Returns the function's name: that of `type`, and an ordinal, since compilers give some distinct
// lambdas the same name.
const std::string& RegisterFunction(const std::type_info& type, OperatorFactory factory);

// The function's name and fields, and this program's build id.
std::string FunctionPayload(const std::string& name, std::string_view fields);

// Throws if the payload comes from another build.
std::unique_ptr<Operator> MakeOperator(std::string_view payload, Phase phase,
                                       OperatorContext& context);

// `Function` has a type Fields, and a static Make(Phase, Fields, OperatorContext&).
template <typename Function>
class Registered {
 public:
  static std::string Payload(const typename Function::Fields& fields) {
    ByteWriter out;
    joist::Encode(fields, out);
    return FunctionPayload(kName, out.view());
  }

 private:
  static std::unique_ptr<Operator> Make(Phase phase, ByteReader& fields, OperatorContext& context) {
    return Function::Make(phase, joist::Decode<typename Function::Fields>(fields), context);
  }

  static inline const std::string& kName = RegisterFunction(typeid(Function), &Make);
};

}  // namespace joist::internal
