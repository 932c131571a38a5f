// Input that is made in full before the program that reads it starts.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/bundle.h"
#include "joist/stage/block.h"

namespace joist::internal {

// A worker runs one bundle at a time, so input that takes the worker's help to make cannot be made
// while it is being read. This keeps it in the store meanwhile, and passes all else on to `inner`.
class PreparedInput final : public BundleIo {
 public:
  explicit PreparedInput(BundleIo& inner) : inner_(inner) {}

  // Reads all of the inner input, which must not depend on anything that the program does.
  absl::Status Prepare(BlockStore& blocks);

  absl::StatusOr<std::optional<InputChunk>> NextInput() override;

  std::vector<CacheToken> CacheTokens() const override { return inner_.CacheTokens(); }
  absl::Status OnOutput(size_t sink, std::string_view values) override {
    return inner_.OnOutput(sink, values);
  }
  absl::Status OnTimers(size_t endpoint, std::string_view timers) override {
    return inner_.OnTimers(endpoint, timers);
  }
  absl::StatusOr<StatePage> OnState(const StateRequest& request) override {
    return inner_.OnState(request);
  }

 private:
  struct StoredChunk {
    InputChunk chunk;  // Without its bytes.
    std::shared_ptr<const StoredParts> bytes;
  };

  BundleIo& inner_;
  std::deque<StoredChunk> chunks_;
};

}  // namespace joist::internal
