#include "descriptors.h"

#include <memory>
#include <utility>

#include "joist/fnapi/random_id.h"
#include "joist/model/status.h"
#include "messages.h"

namespace joist::internal {

absl::StatusOr<std::string> Descriptors::Offer(const SdkProgram& program) {
  const absl::MutexLock lock(&mutex_);
  if (const auto known = by_program_id_.find(program.id); known != by_program_id_.end()) {
    return known->second.id();
  }
  std::string id = RandomId("descriptor");
  JOIST_ASSIGN_OR_RETURN(auto descriptor, CompleteDescriptor(program, id, routes_.endpoint));
  by_program_id_.try_emplace(
      program.id, routes_.descriptors, id,
      std::make_shared<const fn_pb::ProcessBundleDescriptor>(std::move(descriptor)));
  return id;
}

}  // namespace joist::internal
