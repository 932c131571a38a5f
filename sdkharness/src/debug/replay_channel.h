// Stands in for the runner, from the file of a saved bundle.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "bundle/bundle_channel.h"

namespace joist::internal {

// Drops all output, and prints log messages.
class ReplayChannel final : public BundleChannel {
 public:
  // `file` must outlive it. Throws HarnessError unless that is a saved bundle. Its last record may
  // be cut short, as by a kill.
  explicit ReplayChannel(std::string_view file);

  std::string_view descriptor() const { return descriptor_; }
  bool checks_coders() const { return checks_coders_; }

  void OpenTimers(std::vector<TimerEndpoint> endpoints, TimerHandler handler) override;
  std::optional<std::string> Receive() override;
  EncodedPage ReadState(const StateRequest& request) override;
  std::vector<std::string> ReadSomeState(const std::vector<StateRequest>& requests) override;
  size_t NextBatchLimit(size_t if_quick, size_t by_the_clock) override;
  void Log(LogLevel level, const std::string& transform_id, std::string_view message) override;

  void SendTimers(const TimerEndpoint& /*endpoint*/, std::string /*timers*/) override {}
  void Send(const std::string& /*sink_id*/, std::string /*values*/) override {}
  void CloseSinks(const std::vector<std::string>& /*sink_ids*/) override {}
  void WriteState(const std::vector<StateRequest>& /*requests*/) override {}
  std::string CacheToken(const std::string& /*transform_id*/,
                         const std::string& /*side_input_id*/) const override {
    return {};
  }

 private:
  struct Chunk {
    std::string_view timer_family;  // Empty for windowed values.
    std::string_view bytes;
  };

  // False if the record is malformed.
  bool Add(uint8_t kind, std::string_view first, std::string_view second);

  std::optional<EncodedPage> TakeAnswer(const StateRequest& request);

  std::string_view descriptor_;
  bool checks_coders_ = false;
  std::deque<Chunk> chunks_;
  TimerHandler on_timers_;

  // By question, the earliest last. The final answer to a question stays for all later reads.
  std::unordered_map<std::string_view, std::vector<std::string_view>> answers_;

  std::map<uint64_t, size_t> batch_limits_;
  uint64_t batches_ = 0;
};

}  // namespace joist::internal
