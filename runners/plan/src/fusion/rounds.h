// FlumeJava's map-shuffle-combine-reduce (MSCR) rounds, found among the stages of a plan.
#pragma once

#include <cstddef>
#include <vector>

#include "joist/plan/plan.h"

namespace joist::internal {

// Gives each grouping stage a round of its own.
void NumberShuffles(Plan& plan);

// Puts groupings in one round if one stage feeds them and neither waits for the other.
void FuseRounds(Plan& plan);

struct Round {
  // An output of an input channel that goes elsewhere than into this round's shuffle.
  struct PassThrough {
    StageId stage = 0;
    size_t output = 0;
  };

  std::vector<StageId> input_channels;   // Each reads its input once, for all output channels.
  std::vector<StageId> output_channels;  // Each groups, combines and reduces.
  std::vector<PassThrough> pass_through_channels;
};

// Round n is at index n - 1.
std::vector<Round> ListRounds(const Plan& plan);

}  // namespace joist::internal
