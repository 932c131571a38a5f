// One run of one bundle over the Fn API.
#pragma once

#include <memory>

#include "fn_worker.h"

namespace joist::internal {

std::unique_ptr<Attempt> MakeFnAttempt(FnWorker& worker, const SdkProgram& program);

}  // namespace joist::internal
