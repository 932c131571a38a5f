#pragma once

#include <string>
#include <utility>

#include "joist/harness/user_metrics.h"
#include "joist/model/deduplication.h"
#include "joist/pcollection.h"
#include "joist/state.h"
#include "joist/transforms/keys.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {

template <typename Id, typename T>
struct KeepFirst {
  void Process(const std::pair<Id, T>& record, Emitter<std::pair<Id, T>>& emit) {
    static const Counter kDropped(kDeduplicationCounters, kDuplicatesDropped);
    if (!seen.IsEmpty()) return kDropped.Add();
    seen.Write(true);
    forget.SetAfter(horizon);
    emit(record);
  }

  void OnTimer(const Id& /*id*/) { seen.Clear(); }

  Duration horizon{0};
  ValueState<bool> seen{"seen"};
  EventTimer forget{"forget"};
};

class FirstOfEachId : public BuiltIn {
 public:
  explicit FirstOfEachId(Duration horizon) : BuiltIn("FirstOfEachId"), horizon_(horizon) {}

  // The child is for a runner that does not know the URN.
  template <typename Id, typename T>
  PTable<Id, T> Expand(const PTable<Id, T>& records) const {
    TransformNode& node = Access::GraphOf(records).current();
    node.urn = urn::kDeduplicate;
    node.payload = std::to_string(horizon_.count());
    return records | Named("KeepFirst", ParDo(KeepFirst<Id, T>{horizon_}));
  }

 private:
  Duration horizon_;
};

}  // namespace internal

// Drops the repeats of a source that delivers at least once. Of the records in one window for which
// `id_of` gives the same id, the first to arrive passes. Its id is forgotten once the watermark is
// more than `horizon` past its timestamp, so that should be longer than any repeat can take.
template <typename Fn>
class Deduplicate : public internal::BuiltIn {
 public:
  Deduplicate(Fn id_of, Duration horizon)
      : BuiltIn("Deduplicate"), id_of_(std::move(id_of)), horizon_(horizon) {}

  template <typename T>
  PCollection<T> Expand(const PCollection<T>& records) const {
    if (horizon_ < Duration(0)) {
      internal::Access::GraphOf(records).Refuse("its horizon cannot be negative");
    }
    return records | Named("Ids", WithKeys(id_of_)) | internal::FirstOfEachId(horizon_) | Values();
  }

 private:
  Fn id_of_;
  Duration horizon_;
};

}  // namespace joist
