// A worker's data, state and logging streams. Each opens when it is first needed.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bundle/bundle_channel.h"
#include "bundle/bundle_spec.h"

namespace joist::internal {

// Thread-safe. Must outlive its channels.
class RunnerConnection {
 public:
  RunnerConnection(std::string worker_id, std::string logging_endpoint);
  ~RunnerConnection();

  std::unique_ptr<BundleChannel> OpenBundle(const std::string& instruction_id,
                                            const BundleSpec& spec,
                                            std::vector<CacheToken> cache_tokens);

  // Hands over the log, and makes every wait for data or state fail, now and later.
  void Cancel();

 private:
  class Streams;

  std::unique_ptr<Streams> streams_;
};

}  // namespace joist::internal
