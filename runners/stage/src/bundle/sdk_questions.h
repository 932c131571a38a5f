#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include <absl/status/status.h>

#include "joist/model/bundle.h"
#include "joist/model/bytes.h"
#include "joist/stage/transaction.h"

namespace joist::internal {

// One call of a program that maps kv(nonce, question) to kv(nonce, answer) in the global window.
class SdkQuestions {
 public:
  // Reads one answer, and fails the reader if it makes no sense. The bytes last for the call.
  using AnswerReader = std::function<void(size_t question, ByteReader& in)>;

  // Returns where to write the next question. Questions count from 0.
  ByteWriter& Next();

  size_t bytes() const { return request_.size(); }

  // Expects one answer to each question. `what` names the user's function, for the error.
  absl::Status Ask(SdkCaller& sdk, const SdkProgram& program, std::string_view what,
                   const AnswerReader& read_answer) &&;

 private:
  ByteWriter request_;
  size_t count_ = 0;
};

}  // namespace joist::internal
