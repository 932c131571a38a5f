// Shows a job's stages on standard error while a program waits for it.
#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "joist/model/stage_progress.h"

namespace joist::internal {

// On a terminal it redraws a line for each stage, and erases them in the end. Elsewhere it prints
// now and then the lines that have changed. JOIST_PROGRESS_SECONDS sets how often, and 0 turns
// both off. Thread-safe.
class ProgressDisplay {
 public:
  // Called on the display's own thread. Must return soon after a stop is requested.
  using Fetch = std::function<std::vector<StageProgress>(const std::stop_token&)>;

  explicit ProgressDisplay(Fetch fetch);
  ~ProgressDisplay();

  // Prints a message above the stages. `text` may be any bytes.
  void Print(const std::string& text);

 private:
  void Follow(std::chrono::duration<double> period, const std::stop_token& stop);

  // These need mutex_.
  void Redraw(const std::vector<StageProgress>& stages);
  void Erase();
  void PrintChanges(const std::vector<StageProgress>& stages);

  const Fetch fetch_;
  const bool is_terminal_;

  std::mutex mutex_;
  bool is_drawn_ = false;             // Guarded by mutex_.
  std::vector<std::string> printed_;  // The last line of each stage. Guarded by mutex_.
  std::jthread thread_;
};

}  // namespace joist::internal
