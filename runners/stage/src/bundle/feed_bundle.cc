#include <utility>

#include "bundle/bundles.h"
#include "bundle/output_stager.h"
#include "joist/model/format.h"
#include "joist/model/state_use.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

class FeedTransaction final : public Transaction {
 public:
  FeedTransaction(BundleId id, std::shared_ptr<const StageContext> context, SideViews sides,
                  std::unique_ptr<Feed> feed)
      : id_(id),
        context_(std::move(context)),
        sides_(std::move(sides)),
        feed_(std::move(feed)),
        stager_(*context_) {}

  std::vector<CacheToken> CacheTokens() const override {
    std::vector<CacheToken> tokens;
    tokens.reserve(sides_.size() + 1);
    for (const auto& side : sides_) tokens.push_back(side->cache_token());
    const StateUse use{.bundle = id_, .key_groups = feed_->StateKeyGroups()};
    if (!use.key_groups.empty()) tokens.push_back({.token = use.Encode()});
    return tokens;
  }

  absl::StatusOr<std::optional<InputChunk>> NextInput() override { return feed_->NextInput(); }

  absl::Status OnOutput(size_t sink, std::string_view values) override {
    return stager_.Add(sink, values);
  }

  absl::Status OnTimers(size_t endpoint, std::string_view timers) override {
    return feed_->OnTimers(endpoint, timers);
  }

  absl::StatusOr<StatePage> OnState(const StateRequest& request) override {
    if (!IsForSideInput(request)) return feed_->OnState(request);
    for (const auto& side : sides_) {
      if (side->Serves(request)) return side->Read(request);
    }
    return absl::InvalidArgumentError(
        Format("A worker asked for the side input '{}' of '{}', which '{}' does not have.",
               request.name, request.transform_id, context_->stage.name));
  }

  std::optional<int64_t> SplittableCount() const override {
    return context_->stage.program ? feed_->SplittableCount() : std::nullopt;
  }

  absl::StatusOr<CommitRecord> Split(BundleSplit split) override {
    JOIST_ASSIGN_OR_RETURN(CommitRecord record, feed_->Split(split));
    record.bundle = id_;
    return record;
  }

  absl::StatusOr<CommitRecord> Finish(BundleResult result) override {
    if (!context_->stage.program) JOIST_RETURN_IF_ERROR(CopyInputToOutputs());
    JOIST_ASSIGN_OR_RETURN(CommitRecord record, feed_->Finish(std::move(result)));
    record.bundle = id_;
    JOIST_ASSIGN_OR_RETURN(record.outputs, stager_.Finish());
    return record;
  }

 private:
  absl::Status CopyInputToOutputs() {
    while (true) {
      JOIST_ASSIGN_OR_RETURN(const std::optional<InputChunk> chunk, feed_->NextInput());
      if (!chunk) return absl::OkStatus();
      for (size_t output = 0; output < context_->stage.outputs.size(); ++output) {
        JOIST_RETURN_IF_ERROR(stager_.Add(output, chunk->bytes));
      }
    }
  }

  const BundleId id_;
  const std::shared_ptr<const StageContext> context_;
  const SideViews sides_;
  const std::unique_ptr<Feed> feed_;
  OutputStager stager_;
};

class FeedBundle final : public Bundle {
 public:
  FeedBundle(BundleId id, std::shared_ptr<const StageContext> context, SideViews sides,
             FeedFactory make_feed)
      : id_(id),
        context_(std::move(context)),
        sides_(std::move(sides)),
        make_feed_(std::move(make_feed)) {}

  BundleId id() const override { return id_; }
  bool runs_program() const override { return context_->stage.program.has_value(); }

  absl::StatusOr<std::unique_ptr<Transaction>> Begin(SdkCaller& sdk) override {
    JOIST_ASSIGN_OR_RETURN(std::unique_ptr<Feed> feed, make_feed_(sdk));
    return std::make_unique<FeedTransaction>(id_, context_, sides_, std::move(feed));
  }

 private:
  const BundleId id_;
  const std::shared_ptr<const StageContext> context_;
  const SideViews sides_;
  const FeedFactory make_feed_;
};

}  // namespace

std::shared_ptr<Bundle> MakeFeedBundle(BundleId id, std::shared_ptr<const StageContext> context,
                                       SideViews sides, FeedFactory make_feed) {
  return std::make_shared<FeedBundle>(id, std::move(context), std::move(sides),
                                      std::move(make_feed));
}

}  // namespace joist::internal
