// The whole C++ SDK.
#pragma once

// IWYU pragma: begin_exports
#include "joist/harness/log.h"
#include "joist/harness/user_metrics.h"
#include "joist/io/file_system.h"
#include "joist/io/text.h"
#include "joist/options.h"
#include "joist/pcollection.h"
#include "joist/pipeline.h"
#include "joist/transforms/combine.h"
#include "joist/transforms/count.h"
#include "joist/transforms/create.h"
#include "joist/transforms/flatten.h"
#include "joist/transforms/group_by_key.h"
#include "joist/transforms/pardo.h"
#include "joist/transforms/side_inputs.h"
#include "joist/transforms/tokenize.h"
// IWYU pragma: end_exports
