#include "steps/row_steps.h"

#include <array>
#include <stdexcept>

#include "joist/model/format.h"
#include "steps/text.h"

namespace joist::internal::conformance {
namespace {

std::string Describe(const ElementInfo& info, int details) {
  constexpr std::array kTimings{"early", "on_time", "late", "unknown"};
  const auto& [time, window, pane] = info;
  std::string text;
  if (details & kWindow) {
    const bool is_global = window == ElementInfo().window;
    text += is_global ? " global" : Format(" [{},{})", window.start.millis(), window.end.millis());
  }
  if (details & kTime) text += Format(" @{}", time.millis());
  if (details & kTiming) text += Format(" {}", kTimings.at(static_cast<size_t>(pane.timing)));
  if (details & kIndex) text += Format(" #{}", pane.index);
  if (details & kOnTime) text += Format(" on_time#{}", pane.non_speculative_index);
  if ((details & kEnds) && pane.is_first) text += " first";
  if ((details & kEnds) && pane.is_last) text += " last";
  return text;
}

// The simple steps share one DoFn, since each DoFn takes long to compile.
struct Edit {
  enum class Kind : uint8_t {
    kAppend,
    kRekey,
    kOnly,
    kNonEmpty,
    kSwap,
    kCountOut,
    kUngroup,
    kInflate,
    kLength,
    kShow,
    kLastPane,
  };

  void Process(const Row& row, const ElementInfo& info, Emitter<Row>& emit) const {
    const auto& [key, value] = row;
    switch (kind) {
      case Kind::kAppend:
        return emit({key, value + text});
      case Kind::kRekey:
        return emit({text, value});
      case Kind::kOnly:
        if (key == text) emit(row);
        return;
      case Kind::kNonEmpty:
        if (!value.empty()) emit(row);
        return;
      case Kind::kSwap:
        return emit({value, key});
      case Kind::kCountOut:
        for (int i = 0; i < std::stoi(value); ++i) emit({key, std::to_string(i)});
        return;
      case Kind::kUngroup:
        for (const std::string& item : Words(value, ',')) emit({key, item});
        return;
      case Kind::kInflate:
        return emit({key, std::string(std::stoul(value), 'x')});
      case Kind::kLength:
        return emit({key, std::to_string(value.size())});
      case Kind::kShow:
        return emit({key, value + Describe(info, details)});
      case Kind::kLastPane:
        if (info.pane.is_last) emit(row);
        return;
    }
  }

  Kind kind = Kind::kAppend;
  std::string text;
  int details = 0;
};

struct LeaveMark {
  void Process(const Row& row, Emitter<Row>& emit) const {
    witness.Mark(name);
    emit(row);
  }

  Witness witness;
  std::string name;
};

struct Fail {
  void Setup() const { Reach(Moment::kSetup); }

  void StartBundle() {
    has_seen_row = false;
    Reach(Moment::kStartBundle);
  }

  void Process(const Row& row, Emitter<Row>& emit) {
    emit(row);
    if (!row.second.starts_with(prefix)) return;
    has_seen_row = true;
    Reach(Moment::kRow);
  }

  void FinishBundle() const {
    if (has_seen_row) Reach(Moment::kFinishBundle);
  }

  void Reach(Moment now) const {
    if (now == moment && witness.Mark(mark)) {
      throw std::runtime_error("this attempt fails on purpose, and a retry would succeed");
    }
  }

  Witness witness;
  Moment moment = Moment::kRow;
  std::string prefix;
  std::string mark;
  bool has_seen_row = false;
};

}  // namespace

Step operator|(const Step& first, const Step& second) {
  return Step([first, second](const Scene& scene) {
    return second({scene.pipeline, scene.witness, first(scene)});
  });
}

Step Same() { return Step(&Scene::rows); }
Step Append(const std::string& suffix) { return Do(Edit{Edit::Kind::kAppend, suffix}); }
Step Rekey(const std::string& key) { return Do(Edit{Edit::Kind::kRekey, key}); }
Step Only(const std::string& key) { return Do(Edit{Edit::Kind::kOnly, key}); }
Step NonEmpty() { return Do(Edit{Edit::Kind::kNonEmpty}); }
Step Swap() { return Do(Edit{Edit::Kind::kSwap}); }
Step CountOut() { return Do(Edit{Edit::Kind::kCountOut}); }
Step Ungroup() { return Do(Edit{Edit::Kind::kUngroup}); }
Step Inflate() { return Do(Edit{Edit::Kind::kInflate}); }
Step Length() { return Do(Edit{Edit::Kind::kLength}); }
Step Show(int details) { return Do(Edit{.kind = Edit::Kind::kShow, .details = details}); }
Step LastPane() { return Do(Edit{Edit::Kind::kLastPane}); }

Step Mark(const std::string& name) {
  return Step(
      [name](const Scene& scene) { return scene.rows() | ParDo(LeaveMark{scene.witness, name}); });
}

Step FailOnce(Moment moment, const std::string& prefix, const std::string& mark) {
  return Step([=](const Scene& scene) {
    return scene.rows() | ParDo(Fail{scene.witness, moment, prefix, mark});
  });
}

}  // namespace joist::internal::conformance
