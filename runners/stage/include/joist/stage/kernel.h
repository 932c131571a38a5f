// One stage's semantics: what may run, what it reads, and how far its output has come.
// The kernel has no threads, clock or sockets. It turns events into actions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/time.h"
#include "joist/plan/plan.h"
#include "joist/stage/block.h"
#include "joist/stage/book_store.h"
#include "joist/stage/commit_record.h"
#include "joist/stage/ordered_store.h"
#include "joist/stage/transaction.h"

namespace joist::internal {

namespace event {

struct BlockArrived {
  std::optional<size_t> side_input;
  Block block;
};

// The least output watermark of all that feed this input. Max() means that nothing more comes.
struct WatermarkAdvanced {
  std::optional<size_t> side_input;
  Timestamp watermark;
};

// Delays and processing-time triggers count from the last of these, so send one before each
// SlotsOffered and Committed, as well as when WakeAt asks for it.
struct ClockAdvanced {
  Timestamp now;
};

// The host could start this many bundles now. The offer lapses with this event.
struct SlotsOffered {
  int slots = 0;
};

// The kernel applies the record to its own books and to its store.
struct Committed {
  CommitRecord record;
};

// For a TestStream stage: nothing else in the job can progress, so its next event is due.
struct JobQuiescent {};

// The job is to finish what it has read. A TestStream ends. Restrictions that were to resume later
// are ready at once, for the host to run with the stage's drain program. Comes at most once.
struct DrainRequested {};

}  // namespace event

using Event =
    std::variant<event::BlockArrived, event::WatermarkAdvanced, event::ClockAdvanced,
                 event::SlotsOffered, event::Committed, event::JobQuiescent, event::DrainRequested>;

namespace action {

struct RunBundle {
  std::shared_ptr<Bundle> bundle;
};

struct Emit {
  Destination destination;
  Block block;
};

struct AdvanceWatermark {
  size_t output = 0;
  Timestamp watermark;
};

// Replaces any earlier request for a ClockAdvanced event. Max() withdraws it.
struct WakeAt {
  Timestamp time;
};

// A TestStream moves the job's processing time.
struct AdvanceTestClock {
  Duration by;
};

}  // namespace action

// To be carried out in order: blocks come before the watermark that they hold.
using Action = std::variant<action::RunBundle, action::Emit, action::AdvanceWatermark,
                            action::WakeAt, action::AdvanceTestClock>;

struct KernelOptions {
  int parallelism = 1;  // How many bundles to spread the available input over.

  // The key groups [first_key_group, end_key_group) are this kernel's. By default, all are.
  int first_key_group = 0;
  std::optional<int> end_key_group;

  // If set, bundle sizes and the order of input are random, and drawn from this seed.
  std::optional<uint64_t> shuffle_seed;

  // Set if ClockAdvanced follows a TestStream: the real time, by which SDKs set processing-time
  // timers. Bundles call it from any thread.
  std::function<Timestamp()> sdk_clock;

  // If set, the kernel goes on from these books and keeps them up to date. It announces its
  // watermarks anew with the first event, and must be told its inputs' watermarks anew.
  BookStore* books = nullptr;
};

// Not thread-safe. Events are cheap: all work on the data happens in bundles.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual absl::StatusOr<std::vector<Action>> Handle(Event event) = 0;

  // Whether SlotsOffered would start a bundle.
  virtual bool has_ready_work() const = 0;

  // Whether all input is consumed and every output watermark is at Max(). The kernel then holds
  // no block.
  virtual bool is_done() const = 0;

  // Bytes of main input that no bundle has taken yet.
  virtual uint64_t backlog_bytes() const = 0;

  // What holds the output watermark, in the user's terms.
  virtual std::string DescribeHold() const = 0;
};

// The plan and the stores must outlive the kernel and its bundles.
absl::StatusOr<std::unique_ptr<Kernel>> MakeKernel(const Plan& plan, StageId stage,
                                                   OrderedStore& state, BlockStore& blocks,
                                                   const KernelOptions& options);

}  // namespace joist::internal
