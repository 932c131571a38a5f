// The pipelines of the batch benchmarks. integration/python/support/batch_workloads.py computes
// what each must write.
#pragma once

#include <cstdint>
#include <string>

#include "joist/pcollection.h"

namespace joist::bench {

// Record i has the key i % keys, and a value of pseudo-random bytes that depend only on i.
struct TableShape {
  int64_t records = 1'000;
  int64_t keys = 100;
  int64_t value_words = 12;  // Of eight bytes each.
};

// Makes the first bundle of a slow workload wait until it has been split.
struct SplitTrap {
  std::string directory;  // For the files through which workers signal. Empty for no trap.
  std::string failure;    // How that bundle's first attempt ends: "throw", "crash", or in success.
};

struct Settings {
  std::string input;
  std::string output;
  TableShape table;
  int64_t passes = 1;
  int64_t lookup_stride = 1;
  int64_t work_micros = 0;
  SplitTrap trap;
  std::string hold_until;
};

// The FlumeJava paper's running example, on the files INPUT1 to INPUT4 of `key,amount` lines.
// It writes OUTPUT/mapped/part-* and OUTPUT/joined/part-*.
void FlumeExample(const PBegin& begin, const Settings& settings);

// Each of the others writes one line, `GROUPS VALUES CHECKSUM`, to OUTPUT/part-*.

// Groups the table by key, and reads each group `passes` times.
void Group(const PBegin& begin, const Settings& settings);

// Reads the whole table as a side input, each record as a group of its own.
void SideIterable(const PBegin& begin, const Settings& settings);

// Looks up every `lookup_stride`th key of the table, which must have one record for each key.
void SideMap(const PBegin& begin, const Settings& settings);

// As Group, but each record takes `work_micros` of CPU, and all start in one bundle: as one
// restriction of a splittable DoFn, or as that bundle's elements.
void SlowRestriction(const PBegin& begin, const Settings& settings);
void SlowElements(const PBegin& begin, const Settings& settings);

}  // namespace joist::bench
