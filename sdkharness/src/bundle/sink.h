#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bundle/compact_encoder.h"
#include "bundle/step.h"
#include "bundle/windowed_codec.h"

namespace joist::internal {

// Encodes a collection and sends it to the runner.
class Sink final : public Operator {
 public:
  // `native` is the coder of the batches that it will get. With `checks_coder`, it makes sure that
  // each element can be decoded to an equal one.
  Sink(Step& step, const CoderSpec& native, bool checks_coder);

  // It takes any type.
  std::unique_ptr<Batch> NewInputBatch() const override { return nullptr; }
  std::vector<Outlet*> outlets() override { return {}; }

  void Consume(const Batch& batch) override;
  void FinishBundle() override { Send(); }

 private:
  void Send();

  Step& step_;
  WindowedEncoder encoder_;
  bool checks_coder_;
  ByteWriter buffer_;
  std::optional<CompactEncoder> compact_;  // If set, it stands for buffer_.
};

}  // namespace joist::internal
