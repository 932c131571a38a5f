// A sampled element, as a person can read it.
#pragma once

#include <string>

#include "guard/secrets.h"
#include "joist/model/coder_spec.h"
#include "watch/element_sampler.h"

namespace joist::internal {

// Such as ("word", 3). What only an SDK can decode is shown as its bytes.
std::string ElementText(const SampledElement& element, const CoderSpec& coder,
                        const Secrets& secrets);

}  // namespace joist::internal
