#include "bundle/sdk_questions.h"

#include <cstdint>
#include <string>
#include <vector>

#include "joist/model/format.h"
#include "joist/model/layout.h"
#include "joist/model/status.h"
#include "joist/model/wire.h"

namespace joist::internal {
namespace {

// Reads all that precedes an answer, and returns the index of its question.
uint64_t ReadNonce(ByteReader& in) {
  GetTimestamp(in);
  ReadIterable(in, [] {}, 1);
  GetPane(in);
  if (in.GetVarint() != sizeof(uint64_t)) in.Fail();
  return in.GetBigEndian<uint64_t>();
}

}  // namespace

ByteWriter& SdkQuestions::Next() {
  PutWindowedHeader(request_, Timestamp::Min(), {}, PaneInfo());
  request_.PutVarint(sizeof(uint64_t));
  request_.PutBigEndian<uint64_t>(count_++);
  return request_;
}

absl::Status SdkQuestions::Ask(SdkCaller& sdk, const SdkProgram& program, std::string_view what,
                               const AnswerReader& read_answer) && {
  if (count_ == 0) return absl::OkStatus();
  JOIST_ASSIGN_OR_RETURN(const std::string reply, sdk.Call(program, request_.Release()));

  std::vector<bool> is_answered(count_);
  size_t answers = 0;
  ByteReader in(reply);
  for (; !in.done(); ++answers) {
    const uint64_t question = ReadNonce(in);
    if (question >= count_ || is_answered[question]) in.Fail();
    if (!in.ok()) break;
    is_answered[question] = true;
    read_answer(question, in);
  }
  if (in.ok() && answers == count_) return absl::OkStatus();
  return absl::InvalidArgumentError(Format(
      "{} gave a malformed answer. Check it, and that its window coder is deterministic.", what));
}

}  // namespace joist::internal
