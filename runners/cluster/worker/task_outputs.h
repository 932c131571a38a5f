// Tells the tasks that one task feeds how far it has come.
#pragma once

#include <cstddef>
#include <vector>

#include "parcel.h"
#include "uplink.h"

namespace joist::internal {

class TaskOutputs {
 public:
  TaskOutputs(const Stage& stage, Uplink& uplink);

  void Advance(size_t output, Timestamp watermark) { watermarks_[output] = watermark; }

  // The least of all. Requires that the stage has an output.
  Timestamp watermark() const;

  // Sends `progress`, with the watermark of each input, to those for which that is news.
  void Announce(TaskProgress progress);

  // Makes everything news again.
  void ForgetAnnouncements();

 private:
  // An input of another stage, which several outputs may feed.
  struct Outlet {
    Destination destination;
    std::vector<size_t> outputs;
    std::optional<TaskProgress> announced;
  };

  Uplink& uplink_;
  std::vector<Timestamp> watermarks_;  // By output.
  std::vector<Outlet> outlets_;
};

}  // namespace joist::internal
