#include "update/compatibility.h"

#include <functional>
#include <string>

#include "beam/schema.pb.h"
#include "catch.h"
#include "pipeline_builder.h"
#include "update/same_encoding.h"

namespace joist::internal {
namespace {

using Edit = std::function<void(PipelineBuilder&)>;
using pipeline_pb::ParDoPayload;

void MakeUnbounded(PipelineBuilder& p, const Names& collections) {
  for (const std::string& id : collections) {
    p.collection(id).set_is_bounded(pipeline_pb::IsBounded::UNBOUNDED);
  }
}

void AddTimer(PipelineBuilder& p, const std::string& name, pipeline_pb::TimeDomain::Enum domain) {
  const std::string coder = p.CoderId({.urn = urn::kTimerCoder, .components = {kText, kInterval}});
  p.EditParDo("Remember", [&](ParDoPayload& payload) {
    pipeline_pb::TimerFamilySpec& timer = (*payload.mutable_timer_family_specs())[name];
    timer.set_time_domain(domain);
    timer.set_timer_family_coder_id(coder);
  });
}

void SetWindowSize(PipelineBuilder& p, const std::string& payload) {
  p.strategy("Window").mutable_window_fn()->set_urn(urn::kFixedWindows);
  p.strategy("Window").mutable_window_fn()->set_payload(payload);
}

// An unbounded source, a DoFn with state and a timer, a grouping, and a reader of a bounded table.
PipelineBuilder Original(const std::string& stateful_name = "Remember") {
  PipelineBuilder p;
  const std::string events = p.Splittable("Read", p.Source("Topics"));
  const std::string windowed = p.Window("Window", p.Flatten("All", {events}), kInterval);
  const std::string groups = p.Group("Group", p.Stateful(stateful_name, windowed));
  p.Map("Join", groups, kPairs, {p.Group("Table", p.Source("Rows"))});
  MakeUnbounded(p, {"Read", "All", "Window", stateful_name, "Group", "Join"});
  p.strategy("Window").mutable_trigger()->mutable_default_();
  SetWindowSize(p, "minutes");
  if (stateful_name == "Remember") AddTimer(p, "middle", pipeline_pb::TimeDomain::EVENT_TIME);
  return p;
}

std::string RefusalOf(const PipelineBuilder& next) {
  const PipelineBuilder old = Original();
  const absl::Status status = CheckUpdate({old.pipeline, old.ToPlan(), Mode::kStreaming},
                                          {next.pipeline, next.ToPlan(), Mode::kStreaming});
  return std::string(status.message());
}

std::string RefusalAfter(const Edit& edit) {
  PipelineBuilder next = Original();
  edit(next);
  return RefusalOf(next);
}

void CheckRefused(const std::string& refusal, const std::string& reason) {
  CAPTURE(refusal, reason);
  CHECK(refusal.find(reason) != std::string::npos);
}

void EditState(PipelineBuilder& p, const std::string& name, const CoderSpec& coder) {
  const std::string id = p.CoderId(coder);
  p.EditParDo("Remember", [&](ParDoPayload& payload) {
    pipeline_pb::StateSpec& cell = (*payload.mutable_state_specs())[name];
    cell.mutable_bag_spec()->set_element_coder_id(id);
    cell.mutable_protocol()->set_urn(urn::kBagState);
  });
}

void AddSideInput(PipelineBuilder& p, const std::string& reader, const std::string& tag,
                  const std::string& collection) {
  (*p.transform(reader).mutable_inputs())[tag] = collection;
  p.EditParDo(reader, [&](ParDoPayload& payload) {
    (*payload.mutable_side_inputs())[tag].mutable_access_pattern()->set_urn(
        urn::kIterableSideInput);
  });
}

TEST_CASE("an update may change code, and add to what is unbounded") {
  CHECK(RefusalOf(Original()).empty());
  const std::string refusal = RefusalAfter([](PipelineBuilder& p) {
    p.EditParDo("Remember", [](ParDoPayload& fn) { fn.mutable_do_fn()->set_payload("new"); });
    EditState(p, "more", kNumber);
    AddTimer(p, "next", pipeline_pb::TimeDomain::PROCESSING_TIME);
    AddSideInput(p, "Join", "side1", p.Source("Second table"));
    MakeUnbounded(p, {p.Group("Second group", "Remember")});
    (*p.transform("All").mutable_inputs())["i1"] = p.Splittable("Also", p.Source("More"));
    MakeUnbounded(p, {"Also"});
  });
  CAPTURE(refusal);
  CHECK(refusal.empty());
}

TEST_CASE("an update may not lose a stage") {
  CheckRefused(RefusalOf(Original("Recall")),
               "'Remember' holds state, and the new pipeline has no transform of that name");
  CheckRefused(RefusalAfter([](PipelineBuilder& p) {
                 p.EditParDo("Remember", [](ParDoPayload& payload) {
                   payload.clear_state_specs();
                   payload.clear_timer_family_specs();
                 });
               }),
               "'Remember' holds state, but no longer begins a stage of the same kind");
  CheckRefused(RefusalAfter([](PipelineBuilder& p) {
                 p.transform("Topics/Start").set_unique_name("Subjects/Start");
               }),
               "'Topics/Start' may hold unfinished work");
}

TEST_CASE("an update may not change how stored bytes are read") {
  CheckRefused(RefusalAfter([](PipelineBuilder& p) {
                 const std::string id = p.CoderId(kText);
                 p.EditParDo("Read", [&](ParDoPayload& fn) { fn.set_restriction_coder_id(id); });
               }),
               "the coder of the input or the restrictions of 'Read'");
  CheckRefused(RefusalAfter([](PipelineBuilder& p) {
                 const CoderSpec texts{.urn = urn::kKvCoder, .components = {kText, kText}};
                 p.collection("Window").set_coder_id(p.CoderId(texts));
               }),
               "the coder of the input of 'Remember'");
  CheckRefused(RefusalAfter([](PipelineBuilder& p) { EditState(p, "seen", kNumber); }),
               "the state 'seen' of 'Remember' has changed its kind or its coder");
  CheckRefused(RefusalAfter([](PipelineBuilder& p) {
                 p.EditParDo("Remember", [](ParDoPayload& fn) { fn.clear_state_specs(); });
               }),
               "'Remember' no longer has the state 'seen'");
}

TEST_CASE("an update may not change windows, triggers or timers") {
  CheckRefused(RefusalAfter([](PipelineBuilder& p) { SetWindowSize(p, "hours"); }),
               "the windows of 'Remember' have changed");
  CheckRefused(
      RefusalAfter([](PipelineBuilder& p) { p.strategy("Window").set_allowed_lateness(1); }),
      "window rules of 'Remember'");
  CheckRefused(RefusalAfter([](PipelineBuilder& p) {
                 p.strategy("Window").mutable_trigger()->mutable_always();
               }),
               "the trigger of 'Group' has changed");
  CheckRefused(RefusalAfter([](PipelineBuilder& p) {
                 AddTimer(p, "first", pipeline_pb::TimeDomain::EVENT_TIME);
               }),
               "the timer 'middle' of 'Remember' is gone, or has lost its place");
  CheckRefused(RefusalAfter([](PipelineBuilder& p) {
                 AddTimer(p, "middle", pipeline_pb::TimeDomain::PROCESSING_TIME);
               }),
               "has changed its time domain");
}

TEST_CASE("an update may not move a side input") {
  CheckRefused(
      RefusalAfter([](PipelineBuilder& p) { AddSideInput(p, "Join", "a", p.Source("First")); }),
      "the side input 'side0' of 'Join'");
}

TEST_CASE("an update may not connect to bounded work that may have finished") {
  CheckRefused(RefusalAfter([](PipelineBuilder& p) { p.Map("Audit", "Rows"); }),
               "'Audit' now reads the bounded output of 'Rows'");
  CheckRefused(RefusalAfter([](PipelineBuilder& p) {
                 (*p.transform("Join").mutable_inputs())["side0"] =
                     p.Group("New table", p.Source("New rows"));
               }),
               "'Join' now reads 'New table', but its input was bounded");
}

TEST_CASE("an update keeps the mode and the number of key groups") {
  const PipelineBuilder p = Original();
  const Plan plan = p.ToPlan();
  Plan regrouped = plan;
  regrouped.key_groups *= 2;
  const JobVersion old{p.pipeline, plan, Mode::kStreaming};

  CheckRefused(std::string(CheckUpdate(old, {p.pipeline, plan, Mode::kMicroBatch}).message()),
               "--mode");
  CheckRefused(std::string(CheckUpdate(old, {p.pipeline, regrouped, Mode::kStreaming}).message()),
               "key groups");
}

TEST_CASE("row coders are the same if only the ids of their schemas differ") {
  const auto row = [](const std::string& id, pipeline_pb::AtomicType type) {
    pipeline_pb::Schema schema;
    schema.set_id(id);
    pipeline_pb::Schema& inner =
        *schema.add_fields()->mutable_type()->mutable_row_type()->mutable_schema();
    inner.set_id(id + "-inner");
    inner.add_fields()->mutable_type()->set_atomic_type(type);
    return CoderSpec{.urn = urn::kRowCoder, .payload = schema.SerializeAsString()};
  };

  CHECK(IsSameCoder(row("a", pipeline_pb::INT64), row("b", pipeline_pb::INT64)));
  CHECK_FALSE(IsSameCoder(row("a", pipeline_pb::INT64), row("a", pipeline_pb::STRING)));
}

}  // namespace
}  // namespace joist::internal
