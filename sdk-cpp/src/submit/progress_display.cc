#include "submit/progress_display.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>
#include <utility>

#include <absl/strings/numbers.h>

#include "joist/model/format.h"
#include "joist/model/printable.h"

namespace joist::internal {
namespace {

constexpr double kTerminalSeconds = 0.5;
constexpr double kPlainSeconds = 30;
constexpr double kLongestSeconds = 86'400;
constexpr int kMostLines = 16;

constexpr const char* kEraseBelow = "\x1b[J";
constexpr const char* kClipLongLines = "\x1b[?7l";
constexpr const char* kWrapLongLines = "\x1b[?7h";

bool IsTerminal() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && kind != nullptr && std::string_view(kind) != "dumb";
}

double PeriodSeconds(bool is_terminal) {
  const char* const text = std::getenv("JOIST_PROGRESS_SECONDS");
  if (double seconds = 0; text != nullptr && absl::SimpleAtod(text, &seconds)) {
    return std::min(seconds, kLongestSeconds);
  }
  return is_terminal ? kTerminalSeconds : kPlainSeconds;
}

// As many as fit, from the first that is not done.
std::span<const StageProgress> StagesToDraw(std::span<const StageProgress> stages) {
  winsize size{};
  const bool has_size = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0;
  const auto room =
      static_cast<size_t>(has_size ? std::clamp(size.ws_row - 2, 1, kMostLines) : kMostLines);
  while (stages.size() > room && stages.front().phase() == "done") stages = stages.subspan(1);
  return stages.first(std::min(room, stages.size()));
}

void Write(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

ProgressDisplay::ProgressDisplay(Fetch fetch)
    : fetch_(std::move(fetch)), is_terminal_(IsTerminal()) {
  const std::chrono::duration<double> period(PeriodSeconds(is_terminal_));
  if (period.count() > 0) {
    thread_ = std::jthread([this, period](const std::stop_token& stop) { Follow(period, stop); });
  }
}

ProgressDisplay::~ProgressDisplay() {
  thread_ = {};
  const std::lock_guard lock(mutex_);
  Erase();
}

void ProgressDisplay::Print(const std::string& text) {
  const std::lock_guard lock(mutex_);
  Erase();
  Write(Printable(text) + '\n');
}

void ProgressDisplay::Follow(std::chrono::duration<double> period, const std::stop_token& stop) {
  std::condition_variable_any never_notified;
  std::unique_lock lock(mutex_);
  while (!never_notified.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) {
    lock.unlock();
    const std::vector<StageProgress> stages = fetch_(stop);
    lock.lock();
    if (stages.empty()) continue;
    if (is_terminal_) {
      Redraw(stages);
    } else {
      PrintChanges(stages);
    }
  }
}

// The cursor rests above the stages, so that no redraw erases what the program itself has printed.
void ProgressDisplay::Redraw(const std::vector<StageProgress>& stages) {
  if (const pid_t foreground = tcgetpgrp(STDERR_FILENO); foreground > 0 && foreground != getpgrp())
    return;
  const std::span<const StageProgress> drawn = StagesToDraw(stages);
  std::string lines;
  for (const StageProgress& stage : drawn) lines += '\n' + DescribeProgress(stage, stages.size());
  Write(Format("{}{}{}{}\r\x1b[{}A", kEraseBelow, kClipLongLines, lines, kWrapLongLines,
               drawn.size()));
  is_drawn_ = true;
}

void ProgressDisplay::Erase() {
  if (std::exchange(is_drawn_, false)) Write(kEraseBelow);
}

void ProgressDisplay::PrintChanges(const std::vector<StageProgress>& stages) {
  printed_.resize(stages.size());
  for (size_t i = 0; i < stages.size(); ++i) {
    const bool has_begun = stages[i].bundles + stages[i].running_bundles > 0;
    std::string line = DescribeProgress(stages[i], stages.size());
    if (!has_begun || line == printed_[i]) continue;
    Write(line + '\n');
    printed_[i] = std::move(line);
  }
}

}  // namespace joist::internal
