#include "debug/throw_probe.h"

#include <atomic>
#include <csignal>
#include <typeinfo>

#include "bundle/step.h"

namespace joist::internal {
namespace {

std::atomic<bool> stops_debugger = false;

}  // namespace

class ThrowProbeType final : public std::type_info {
 public:
  ThrowProbeType() : std::type_info("N5joist8internal10ThrowProbeE") {}

  // How libstdc++ asks whether a clause of this type matches.
  bool __do_catch(const std::type_info* /*thrown*/, void** /*object*/,
                  unsigned /*outer*/) const override {
    if (Step* const step = Step::Current()) step->NoteThrow();
    if (stops_debugger) std::raise(SIGTRAP);
    return false;
  }
};

// The symbol is that of typeid(ThrowProbe).
extern const ThrowProbeType kThrowProbeType asm("_ZTIN5joist8internal10ThrowProbeE");
const ThrowProbeType kThrowProbeType;

void StopDebuggerAtProbes() {
  std::signal(SIGTRAP, SIG_IGN);  // A debugger sees also the signals that are ignored.
  stops_debugger = true;
}

}  // namespace joist::internal
