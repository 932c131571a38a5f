#pragma once

#include "events.h"
#include "joist/pcollection.h"

namespace joist::nexmark {

// The generator's events, with their timestamps, made in parallel. As a stream they are unbounded,
// with a watermark that follows them, and still end.
struct GenerateEvents {
  PCollection<Event> Expand(const PBegin& begin) const;

  Generator generator;
  bool is_stream = false;
};

}  // namespace joist::nexmark
