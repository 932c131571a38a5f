// What lets a job outlive the process that runs it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "joist/plan/plan.h"

namespace joist::internal {

class Database;

enum class Productions : uint8_t {
  kStrong,  // A stage sees the output of another only once that is durable.
  kWeak,    // Output flows at once, except to a stage that needs stable input.
};

// A job's progress is the keys under `prefix`, together with the files in its scratch directory.
// A job that is started where there is progress goes on from it. The engine erases neither, however
// the job ends, so a job that was cancelled or has failed can be started again.
struct Durability {
  Database* database = nullptr;  // Must outlive the job.
  std::string prefix;            // Nothing else may be stored under it.
  Productions productions = Productions::kStrong;
};

// For each stage, the name under which its progress is stored: its kind and its first transform.
// Another plan can take over a job's progress if it has a stage of each name that has any left.
// That stage must read the same coders and windows, and may only add side inputs and timer families
// after those that it had.
std::vector<std::string> StoredStageNames(const Plan& plan);

}  // namespace joist::internal
