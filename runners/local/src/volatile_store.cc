#include "job_store.h"
#include "joist/model/check.h"
#include "joist/stage/memory_store.h"

namespace joist::internal {
namespace {

class VolatileStore final : public JobStore {
 public:
  VolatileStore(const Plan& plan, JobLedger& ledger) : plan_(plan), ledger_(ledger) {}

  absl::Status Load() override { return absl::OkStatus(); }

  std::unique_ptr<OrderedStore> OpenState(StageId /*stage*/) override {
    return MakeMemoryStore(plan_.key_groups);
  }
  BookStore* BooksOf(StageId /*stage*/) override { return nullptr; }

  std::optional<Timestamp> test_clock() const override { return std::nullopt; }
  void RecordTestClock(Timestamp /*now*/) override {}

  void RecordCommit(StageId stage, const MetricSet& metrics) override {
    ledger_.RecordCommit(stage);
    ledger_.RecordCommittedMetrics(metrics);
  }
  void RecordBlock(StageId from, const Destination& to, const Block& block) override {
    ledger_.RecordBlock(from, to, block);
  }
  void RecordWatermark(StageId stage, Timestamp watermark) override {
    ledger_.RecordWatermark(stage, watermark);
  }

  bool HoldsBackInputOf(StageId /*stage*/) const override { return false; }
  void HoldBack(StageId /*stage*/, Event /*event*/) override {
    JOIST_CHECK(false, "a volatile store holds nothing back");
  }
  bool is_holding_back() const override { return false; }
  std::vector<AddressedEvent> TakeReleased() override { return {}; }

  void AwaitDurable(std::function<void(bool)> then) override { then(true); }
  bool is_behind() const override { return false; }
  void Review() override {}
  void Close(bool /*saves_rest*/) override {}
  bool is_idle() const override { return true; }

 private:
  const Plan& plan_;
  JobLedger& ledger_;
};

}  // namespace

std::unique_ptr<JobStore> MakeVolatileStore(const Plan& plan, JobLedger& ledger) {
  return std::make_unique<VolatileStore>(plan, ledger);
}

}  // namespace joist::internal
