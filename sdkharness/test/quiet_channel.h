#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bundle/bundle_channel.h"

namespace joist::internal {

// Delivers its chunks of input, ignores all output, and has no state.
class QuietChannel : public BundleChannel {
 public:
  explicit QuietChannel(std::vector<std::string> chunks) : chunks_(std::move(chunks)) {}

  std::optional<std::string> Receive() override {
    if (next_ == chunks_.size()) return std::nullopt;
    return chunks_[next_++];
  }
  void Send(const std::string& /*sink_id*/, std::string /*values*/) override {}
  void OpenTimers(std::vector<TimerEndpoint> /*endpoints*/, TimerHandler /*handler*/) override {}
  void SendTimers(const TimerEndpoint& /*endpoint*/, std::string /*timers*/) override {}
  void WriteState(const std::vector<StateRequest>& /*requests*/) override {}
  void CloseSinks(const std::vector<std::string>& /*sink_ids*/) override {}
  EncodedPage ReadState(const StateRequest& /*request*/) override { return {}; }
  std::string CacheToken(const std::string& /*transform_id*/,
                         const std::string& /*side_input_id*/) const override {
    return {};
  }
  void Log(LogLevel /*level*/, const std::string& /*transform_id*/,
           std::string_view /*message*/) override {}

 private:
  std::vector<std::string> chunks_;
  size_t next_ = 0;
};

}  // namespace joist::internal
