// Sees the stack of an exception that leaves a step, which is gone by the time that it is caught.
#pragma once

namespace joist::internal {

// A `catch (const ThrowProbe&)` catches nothing. But the C++ runtime asks each clause whether it
// matches before it unwinds anything, and at that moment this one calls NoteThrow() on the current
// step. So an exception that the user's code catches itself costs nothing more.
class ThrowProbe {
 public:
  // Never defined, so that the compiler leaves the class's type_info to throw_probe.cc.
  virtual ~ThrowProbe();
};

// From now on a debugger, if there is one, stops wherever a probe is asked.
void StopDebuggerAtProbes();

}  // namespace joist::internal
