// The processors of one worker: idle ones by descriptor, and running ones by instruction.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "bundle/bundle_processor.h"

namespace joist::internal {

// Thread-safe. While any bundle runs, a thread samples which transform it is in.
class ProcessorPool {
 public:
  ProcessorPool();
  ~ProcessorPool();

  // An idle processor for the descriptor, or null.
  std::unique_ptr<BundleProcessor> TakeIdle(const std::string& descriptor_id);
  void ReturnIdle(const std::string& descriptor_id, std::unique_ptr<BundleProcessor> processor);

  // Notes that `processor` starts a bundle. Returns whether it also ran the descriptor's last one,
  // and so has seen every write that this worker made under a cache token.
  bool TakeTurn(const std::string& descriptor_id, const BundleProcessor& processor);

  // Between these two calls, other threads can reach the processor.
  void MarkRunning(const std::string& instruction_id, BundleProcessor& processor);
  void MarkEnded(const std::string& instruction_id);

  // Does nothing if that bundle is not running. It cannot end during the call.
  void WithRunning(const std::string& instruction_id,
                   const std::function<void(BundleProcessor&)>& use);

  // Cancels running and later bundles. Returns whether any was running.
  bool CancelAll();

 private:
  void SampleUntilStopped();

  std::mutex mutex_;  // Guards all but the thread.
  std::condition_variable changed_;
  std::multimap<std::string, std::unique_ptr<BundleProcessor>> idle_;
  std::map<std::string, BundleProcessor*> running_;
  std::map<std::string, const BundleProcessor*> last_turns_;  // Only compared: some are gone.
  bool is_cancelled_ = false;
  std::thread sampler_;
};

}  // namespace joist::internal
