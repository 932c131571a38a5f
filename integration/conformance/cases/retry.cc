// A failed attempt at a bundle leaves no trace, and one that always fails ends the job. A runner
// that does not retry fails the job at once, which counts as a refusal.

#include <stdexcept>

#include "cases/cases.h"

namespace joist::internal::conformance {
namespace {

constexpr const char* kComplaint = "the cake is burnt";

struct AlwaysFail {
  static void Process(const Row& /*row*/, Emitter<Row>& /*emit*/) {
    throw std::runtime_error(kComplaint);
  }
};

// Fails after the steps that are fused before it have handed their work to the runner.
Step FailLast(const std::string& prefix = "") { return FailOnce(Moment::kFinishBundle, prefix); }

Cases FailureCases() {
  const Step failing = Given("a=1") | Mark("ran") | Do(AlwaysFail());
  return {
      {.name = "retry/failure/ends_the_job",
       .pipeline = failing,
       .expected = {"mark:ran"},
       .error = ""},
      {.name = "retry/failure/reports_the_workers_message",
       .pipeline = failing,
       .expected = {"mark:ran"},
       .error = kComplaint},
  };
}

Cases BundleCases() {
  const Step rows = Given("a=1 a=2 a=3");
  const Lines each_once = {"a=1", "a=2", "a=3", "mark:failed"};
  return {
      {"retry/bundle/after_setup_failed", rows | FailOnce(Moment::kSetup), each_once},
      {"retry/bundle/after_its_start_failed", rows | FailOnce(Moment::kStartBundle), each_once},
      {"retry/bundle/after_an_element_failed", rows | FailOnce(Moment::kRow, "2"), each_once},
      {"retry/bundle/after_its_end_failed", rows | FailLast(), each_once},
      {"retry/bundle/twice",
       Given("a=1") | FailOnce(Moment::kRow) | FailOnce(Moment::kRow, "", "failed again"),
       {"a=1", "mark:failed", "mark:failed again"}},
      {"retry/bundle/gets_its_groups_again",
       rows | Group() | FailLast(),
       {"a=1,2,3", "mark:failed"}},
      {"retry/bundle/gets_its_side_input_again",
       Reading(View::kAll, Given("m=x"), rows) | FailLast(),
       {"m=x sees 1,2,3", "mark:failed"}},
      {"retry/bundle/gets_its_pane_again",
       Scripted("a=1 a=2 a=3") | In(Fixed(10).Triggering(Repeatedly(AfterCount(2)))) | Group() |
           FailLast("1,2") | Show(kIndex),
       {"a=1,2 #0", "a=3 #1", "mark:failed"}},
  };
}

Cases DiscardCases() {
  return {
      // The value is too large to wait in the worker's buffer.
      {"retry/discards/output_that_was_sent",
       Given("a=2000000") | Inflate() | Union({Group(), FailLast() | Only("nothing")}) | Length(),
       {"a=2000000", "mark:failed"}},
      {"retry/discards/partial_sums",
       Given("a=1 a=2") | Union({Total(), FailLast() | Only("nothing")}),
       {"a=3", "mark:failed"}},
      {"retry/discards/writes_to_state",
       Given("a=x a=x") | Number() | FailLast(),
       {"a=x#1", "a=x#2", "mark:failed"}},
      {"retry/discards/the_firing_of_a_timer",
       Given("a=row;set:x:10") | Timers({{"x@10", "set:y:20"}}) | FailLast(),
       {"a=row x@10", "a=row x@10 y@20", "mark:failed"}},
      {"retry/discards/claimed_positions",
       Given("a=20") | CountSplittably() | FailOnce(Moment::kRow, "15") | Group(),
       {"a=0..19", "mark:failed"}},
      {"retry/discards/a_checkpoint",
       Given("a=20") | CountSplittably({.pause_every = 6}) | FailLast("7") | Group(),
       {"a=0..19", "mark:failed"}},
  };
}

}  // namespace

Cases RetryCases() { return Concatenate({FailureCases(), BundleCases(), DiscardCases()}); }

}  // namespace joist::internal::conformance
