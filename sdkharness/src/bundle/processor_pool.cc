#include "bundle/processor_pool.h"

#include <chrono>
#include <utility>

namespace joist::internal {

ProcessorPool::ProcessorPool() : sampler_([this] { SampleUntilStopped(); }) {}

ProcessorPool::~ProcessorPool() {
  CancelAll();
  sampler_.join();
}

std::unique_ptr<BundleProcessor> ProcessorPool::TakeIdle(const std::string& descriptor_id) {
  const std::lock_guard lock(mutex_);
  auto idle = idle_.extract(descriptor_id);
  return idle ? std::move(idle.mapped()) : nullptr;
}

void ProcessorPool::ReturnIdle(const std::string& descriptor_id,
                               std::unique_ptr<BundleProcessor> processor) {
  const std::lock_guard lock(mutex_);
  idle_.emplace(descriptor_id, std::move(processor));
}

bool ProcessorPool::TakeTurn(const std::string& descriptor_id, const BundleProcessor& processor) {
  const std::lock_guard lock(mutex_);
  return std::exchange(last_turns_[descriptor_id], &processor) == &processor;
}

void ProcessorPool::MarkRunning(const std::string& instruction_id, BundleProcessor& processor) {
  const std::lock_guard lock(mutex_);
  if (is_cancelled_) processor.Cancel();
  running_[instruction_id] = &processor;
  changed_.notify_all();
}

void ProcessorPool::MarkEnded(const std::string& instruction_id) {
  const std::lock_guard lock(mutex_);
  running_.erase(instruction_id);
}

void ProcessorPool::WithRunning(const std::string& instruction_id,
                                const std::function<void(BundleProcessor&)>& use) {
  const std::lock_guard lock(mutex_);
  if (const auto found = running_.find(instruction_id); found != running_.end()) {
    use(*found->second);
  }
}

bool ProcessorPool::CancelAll() {
  const std::lock_guard lock(mutex_);
  is_cancelled_ = true;
  for (const auto& [id, processor] : running_) processor->Cancel();
  changed_.notify_all();
  return !running_.empty();
}

void ProcessorPool::SampleUntilStopped() {
  constexpr std::chrono::milliseconds kPeriod{20};
  std::unique_lock lock(mutex_);
  while (!is_cancelled_) {
    changed_.wait(lock, [&] { return is_cancelled_ || !running_.empty(); });
    const auto start = std::chrono::steady_clock::now();
    changed_.wait_for(lock, kPeriod, [&] { return is_cancelled_; });
    const auto elapsed = std::chrono::duration_cast<std::chrono::microseconds>(
        std::chrono::steady_clock::now() - start);
    for (const auto& [id, processor] : running_) processor->Sample(elapsed);
  }
}

}  // namespace joist::internal
