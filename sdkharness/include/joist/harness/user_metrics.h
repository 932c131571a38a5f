// Metrics that a user's function reports, under the transform that it runs in. Declare them
// static: making one takes a lock, and updating it does not. Updates from threads that the
// function starts itself are dropped.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace joist {

// A sum.
class Counter {
 public:
  Counter(std::string_view name_space, std::string_view name);
  void Add(int64_t amount = 1) const;

 private:
  size_t id_;
};

// The count, sum, minimum and maximum of some values.
class Distribution {
 public:
  Distribution(std::string_view name_space, std::string_view name);
  void Add(int64_t value) const;

 private:
  size_t id_;
};

// The latest value.
class Gauge {
 public:
  Gauge(std::string_view name_space, std::string_view name);
  void Set(int64_t value) const;

 private:
  size_t id_;
};

}  // namespace joist
