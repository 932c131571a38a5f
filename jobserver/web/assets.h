// The files of the page, which the build puts into the program.
#pragma once

#include <span>
#include <string_view>

namespace joist::internal {

struct Asset {
  std::string_view name;
  std::string_view content;
};

std::span<const Asset> Assets();

}  // namespace joist::internal
