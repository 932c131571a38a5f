#pragma once

#include "bundle/bundle_spec.h"
#include "joist/model/protos.h"

namespace org::apache::beam::model::fn_execution::v1 {
class ProcessBundleDescriptor;
}

namespace joist::internal {

// Throws HarnessError for anything that this harness cannot run.
BundleSpec ReadDescriptor(const fn_pb::ProcessBundleDescriptor& descriptor);

}  // namespace joist::internal
