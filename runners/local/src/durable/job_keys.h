// How a job lays out its rows, after its prefix. docs/stored-format.md describes their values.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>

#include "joist/model/bytes.h"

namespace joist::internal {

enum class JobRow : uint8_t {
  kBookEntry = 'B',  // Then a key of JobBook.
  kBlock = 'D',      // Then its id.
  kState = 'K',      // Then the stage's number, the key group, and the kernel's key.
};

enum class JobBook : uint8_t {
  kShape = 'J',
  kMetrics = 'M',     // Then the stage's number.
  kStageNames = 'N',  // Then the stage's number.
  kOutbox = 'O',      // Then a serial number.
  kProgress = 'P',    // Then the stage's number.
  kKernel = 'S',      // Then the stage's number, and the kernel's key.
  kTestClock = 'T',
};

// Stays with a stage's stored name, whichever place the stage has in a later plan.
using StageNumber = uint32_t;

// A letter, then big-endian numbers.
template <typename Letter>
std::string JobKey(Letter letter, std::unsigned_integral auto... numbers) {
  ByteWriter key;
  key.PutByte(static_cast<uint8_t>(letter));
  (key.PutBigEndian(numbers), ...);
  return key.Release();
}

}  // namespace joist::internal
