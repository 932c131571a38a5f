#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "joist/expansion_service.h"
#include "joist/pipeline.h"

namespace joist::test {

struct Sale {
  static constexpr std::array kFieldNames{"item", "cents", "coupon"};
  std::string item;
  int32_t cents = 0;
  std::optional<std::string> coupon;
};

// The expansion services that a case may call, and what to ask them for.
struct Services {
  std::string cpp;
  std::string python;
  std::string java;
  std::string transform;
};

// Each applies transforms that assert their own results.
using ExternalCase = void (*)(const Pipeline& pipeline, const Services& services);
const std::map<std::string, ExternalCase>& ExternalCases();

void AddServedTransforms(ExpansionService& service);

}  // namespace joist::test
