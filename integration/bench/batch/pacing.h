// Functions that decide when the numbers of records pass, and leave the numbers as they are.
#pragma once

#include <cstdint>
#include <string>

#include "joist/harness/emitter.h"
#include "joist/model/coder.h"
#include "workloads.h"

namespace joist::bench {

// Emits nothing, and ends once a file exists.
struct Hold {
  void Process(const Bytes& impulse, Emitter<int64_t>& emit) const;

  std::string until;
};

// Spends CPU time on each number, and springs the trap in the bundle that has number 0.
struct Work {
  void StartBundle();
  void Process(int64_t number, Emitter<int64_t>& emit);
  void FinishBundle() const;

  int64_t micros = 0;
  SplitTrap trap;
  Transient<bool> has_first_number;
};

}  // namespace joist::bench
