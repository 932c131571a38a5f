// Stands for a query's results, in any order, so that millions can be compared without storing
// them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <boost/pfr/core.hpp>

#include "events.h"

namespace joist::nexmark {

// Hashes a value's fields, one after another.
class Hasher {
 public:
  void Add(int64_t number) { hash_ = Mix(hash_ + static_cast<uint64_t>(number) + 1); }
  void Add(Timestamp time) { Add(time.millis()); }

  void Add(const std::string& text) {
    uint64_t folded = 0;
    for (const unsigned char letter : text) folded = folded * 131 + letter;
    Add(static_cast<int64_t>(folded));
  }

  template <typename T>
  void Add(const std::optional<T>& value) {
    if (value) Add(*value);
  }

  template <typename Struct>
  void Add(const Struct& value) {
    boost::pfr::for_each_field(value, [this](const auto& field) { this->Add(field); });
  }

  // Of 32 bits, so that sums do not overflow.
  int64_t hash() const { return static_cast<int64_t>(hash_ >> 32); }

 private:
  uint64_t hash_ = 0;
};

struct Digest {
  template <typename... Field>
  void Add(const Field&... fields_of_one_result) {
    Hasher hasher;
    (hasher.Add(fields_of_one_result), ...);
    ++results;
    checksum += hasher.hash();
  }

  int64_t results = 0;
  int64_t checksum = 0;
};

}  // namespace joist::nexmark
