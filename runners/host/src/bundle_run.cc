#include "joist/host/bundle_run.h"

#include <utility>

#include <absl/strings/str_join.h>

#include "attempt_run.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

// The subject of a sentence about `error`: the transform that the worker blames or, since a lost
// worker cannot say where it was, all that is fused.
std::string Describe(const Stage& stage, const absl::Status& error) {
  // The first that it names is at fault. An element that it quotes may hold any name.
  std::string blamed;
  size_t first = absl::string_view::npos;
  for (const std::string& name : stage.transform_names) {
    std::string quoted = Format("'{}'", name);
    if (const size_t position = error.message().find(quoted); position < first) {
      first = position;
      blamed = std::move(quoted);
    }
  }
  if (!blamed.empty()) return blamed;
  if (stage.transform_names.empty()) return Format("'{}'", stage.name);
  const std::string names = absl::StrJoin(stage.transform_names, "', '");
  return stage.transform_names.size() == 1 ? Format("'{}'", names)
                                           : Format("The stage that runs '{}'", names);
}

absl::Status Cancelled() { return absl::CancelledError("the bundle was cancelled"); }

}  // namespace

BundleRun::BundleRun(const BundleResources& resources, const Stage& stage,
                     std::shared_ptr<Bundle> bundle, BundleListener listener)
    : resources_(resources),
      stage_(stage),
      bundle_(std::move(bundle)),
      listener_(std::move(listener)),
      back_off_(resources.loop) {
  StartAttempt();
}

BundleRun::~BundleRun() = default;

void BundleRun::Cancel() {
  is_cancelled_ = true;
  if (attempt_ != nullptr) attempt_->Cancel();
  if (back_off_.is_set()) End(Cancelled());
}

void BundleRun::Drain() {
  is_overtaken_by_drain_ = stage_.drain_program.has_value();
  if (is_overtaken_by_drain_ && attempt_ != nullptr) attempt_->CheckpointFromNowOn();
}

bool BundleRun::is_worth_splitting() const {
  return attempt_ != nullptr && attempt_->is_worth_splitting();
}

bool BundleRun::is_splitting() const { return attempt_ != nullptr && attempt_->is_splitting(); }

void BundleRun::Split(double fraction) { attempt_->Split(fraction); }

void BundleRun::StartAttempt() {
  attempt_.reset();
  if (is_cancelled_) {
    End(Cancelled());
    return;
  }
  attempt_ = std::make_unique<AttemptRun>(resources_, stage_, *bundle_, listener_,
                                          [this](absl::StatusOr<CommitRecord> record) {
                                            if (record.ok()) {
                                              OnSuccess(*std::move(record));
                                            } else {
                                              OnFailure(record.status());
                                            }
                                          });
  if (is_overtaken_by_drain_) attempt_->CheckpointFromNowOn();
}

void BundleRun::OnSuccess(CommitRecord record) {
  listener_.on_attempt_end(record.metrics, /*failed=*/false);
  if (listener_.should_repeat()) {
    StartAttempt();
    return;
  }
  absl::Status status = listener_.commit(std::move(record));
  if (status.ok() && attempt_->needs_finalization()) {
    // Finalizing lets a source forget its input, so it has to follow the durable commit.
    listener_.await_durable([this](bool is_durable) {
      if (is_durable) {
        Finalize();
      } else {
        End(Cancelled());
      }
    });
  } else {
    End(std::move(status));
  }
}

void BundleRun::OnFailure(const absl::Status& error) {
  listener_.on_attempt_end(attempt_->metrics(), /*failed=*/!is_cancelled_);
  attempt_.reset();
  ++failures_;
  if (is_cancelled_) {
    End(Cancelled());
  } else if (!IsRetriable(error)) {
    End({error.code(), Format("{} failed: {}", Describe(stage_, error), error.message())});
  } else if (failures_ == kMaxAttempts) {
    End(absl::AbortedError(Format("{} failed after {} attempts: {}", Describe(stage_, error),
                                  failures_, error.message())));
  } else {
    back_off_.Start(kFirstBackOff * (1 << (failures_ - 1)), [this] { StartAttempt(); });
    listener_.on_warning(Format("{} failed on attempt {} of {}, and will run again: {}",
                                Describe(stage_, error), failures_, kMaxAttempts, error.message()));
  }
}

void BundleRun::Finalize() {
  resources_.loop.Offload(
      [this] { return attempt_->Finalize(); },
      [this](const absl::Status& status) {
        if (!status.ok() && !is_cancelled_) {
          listener_.on_warning(Format("{} committed a bundle but could not finalize it: {}",
                                      Describe(stage_, status), status.message()));
        }
        End(absl::OkStatus());
      });
}

void BundleRun::End(absl::Status outcome) {
  back_off_.Stop();
  attempt_.reset();
  resources_.loop.Post(
      [on_end = std::move(listener_.on_end), outcome = std::move(outcome)] { on_end(outcome); });
}

}  // namespace joist::internal
