#include <utility>

#include "bundle/bundles.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

absl::Status NoProgramError() { return absl::InternalError("This bundle runs no program."); }

class ChoreTransaction final : public Transaction {
 public:
  ChoreTransaction(BundleId id, std::shared_ptr<const Chore> chore, SdkCaller& sdk)
      : id_(id), chore_(std::move(chore)), sdk_(sdk) {}

  absl::StatusOr<std::optional<InputChunk>> NextInput() override { return NoProgramError(); }
  absl::Status OnOutput(size_t, std::string_view) override { return NoProgramError(); }
  absl::Status OnTimers(size_t, std::string_view) override { return NoProgramError(); }
  absl::StatusOr<StatePage> OnState(const StateRequest&) override { return NoProgramError(); }
  std::optional<int64_t> SplittableCount() const override { return std::nullopt; }
  absl::StatusOr<CommitRecord> Split(BundleSplit) override { return NoProgramError(); }

  absl::StatusOr<CommitRecord> Finish(BundleResult) override {
    JOIST_ASSIGN_OR_RETURN(CommitRecord record, (*chore_)(sdk_));
    record.bundle = id_;
    return record;
  }

 private:
  const BundleId id_;
  const std::shared_ptr<const Chore> chore_;
  SdkCaller& sdk_;
};

class ChoreBundle final : public Bundle {
 public:
  ChoreBundle(BundleId id, Chore chore)
      : id_(id), chore_(std::make_shared<const Chore>(std::move(chore))) {}

  BundleId id() const override { return id_; }
  bool runs_program() const override { return false; }

  absl::StatusOr<std::unique_ptr<Transaction>> Begin(SdkCaller& sdk) override {
    return std::make_unique<ChoreTransaction>(id_, chore_, sdk);
  }

 private:
  const BundleId id_;
  const std::shared_ptr<const Chore> chore_;
};

}  // namespace

std::shared_ptr<Bundle> MakeChoreBundle(BundleId id, Chore chore) {
  return std::make_shared<ChoreBundle>(id, std::move(chore));
}

}  // namespace joist::internal
