// The bundle descriptors that one job offers to its harnesses, and the tokens for their state.
#pragma once

#include <map>
#include <string>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include "joist/model/bundle.h"
#include "services.h"
#include "state_tokens.h"

namespace joist::internal {

// Thread-safe.
class Descriptors {
 public:
  explicit Descriptors(Routes& routes) : routes_(routes) {}

  // The id under which harnesses can fetch the program's descriptor while this object lives.
  absl::StatusOr<std::string> Offer(const SdkProgram& program);

  StateTokens& state_tokens() { return state_tokens_; }

 private:
  using Listing = Directory<const fn_pb::ProcessBundleDescriptor>::Listing;

  Routes& routes_;
  StateTokens state_tokens_;

  absl::Mutex mutex_;
  std::map<std::string, Listing> by_program_id_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace joist::internal
