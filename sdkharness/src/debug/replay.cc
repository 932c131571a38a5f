#include "joist/harness/replay.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include "beam/fn_api.pb.h"
#include "bundle/bundle_processor.h"
#include "debug/crash_report.h"
#include "debug/replay_channel.h"
#include "debug/throw_probe.h"
#include "joist/harness/registry.h"
#include "joist/model/format.h"
#include "joist/model/printable.h"
#include "transport/descriptor.h"

namespace joist::internal {
namespace {

constexpr int kBadFileExitCode = 2;

void Say(const std::string& text) {
  std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, Printable(text).c_str());
}

std::string ReadSavedBundle(const std::string& path) {
  if (path.empty()) throw HarnessError("--replay_bundle needs a file");
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw HarnessError(std::generic_category().message(errno));
  std::ostringstream contents;
  contents << file.rdbuf();
  return std::move(contents).str();
}

// A worker refuses another build's functions, but one built for debugging is welcome here. Returns
// whether the function came from another build.
bool Adopt(std::string& payload) {
  if (payload.empty()) return false;
  ByteReader in(payload);
  in.GetBytes();
  const std::string name(in.GetBytes());
  std::string own = FunctionPayload(name, in.GetRaw(in.remaining()));
  payload.swap(own);
  return payload != own;
}

std::shared_ptr<const BundleSpec> SpecFor(std::string_view bytes) {
  fn_pb::ProcessBundleDescriptor descriptor;
  if (!descriptor.ParseFromString(std::string(bytes))) throw HarnessError("it is damaged");
  const auto spec = std::make_shared<BundleSpec>(ReadDescriptor(descriptor));
  bool is_foreign = false;
  for (StepSpec& step : spec->steps) {
    is_foreign |= Adopt(step.function);
    for (auto& [index, side_input] : step.side_inputs) Adopt(side_input.window_mapping);
  }
  if (is_foreign) Say("another build saved this bundle. Its functions need the same fields here");
  return spec;
}

int Run(BundleProcessor& processor, ReplayChannel& channel) {
  try {
    processor.Run(channel);
  } catch (const HarnessError& error) {
    Say(error.what());
    return EXIT_FAILURE;
  }
  Say("the bundle ran without a failure");
  return EXIT_SUCCESS;
}

}  // namespace

std::optional<std::string> ParseReplayArguments(const std::vector<std::string>& arguments) {
  for (size_t i = 1; i < arguments.size(); ++i) {
    const size_t equals = arguments[i].find('=');
    const std::string flag = arguments[i].substr(0, equals);
    if (flag != "--replay_bundle" && flag != "--replay-bundle") continue;
    if (equals != std::string::npos) return arguments[i].substr(equals + 1);
    return i + 1 < arguments.size() ? arguments[i + 1] : "";
  }
  return std::nullopt;
}

int ReplayBundle(const std::string& path) {
  InstallCrashHandler();
  const CrashHandlerStack stack;
  StopDebuggerAtProbes();
  try {
    const std::string file = ReadSavedBundle(path);
    ReplayChannel channel(file);
    BundleProcessor processor(SpecFor(channel.descriptor()), channel.checks_coders());
    return Run(processor, channel);
  } catch (const std::exception& error) {
    Say(Format("cannot replay '{}': {}", path, error.what()));
    return kBadFileExitCode;
  }
}

}  // namespace joist::internal
