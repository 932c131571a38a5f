#include "settings.h"

#include <algorithm>
#include <array>
#include <string_view>

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include "joist/model/byte_size.h"
#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

using google::protobuf::Struct;
using google::protobuf::Value;

constexpr int kMaxParallelism = 4'096;
constexpr uint64_t kMinMemoryBytes = uint64_t{64} << 10;

// In the order of Optimization's values.
constexpr std::array<const char*, 3> kOptimizerNames = {"off", "fusion", "full"};

// In the order of Mode's values.
constexpr std::array<const char*, 3> kModeNames = {"batch", "micro-batch", "streaming"};

absl::Status BadValue(std::string_view name, std::string_view text, std::string_view expected) {
  return absl::InvalidArgumentError(Format("--{} must be {}, not '{}'.", name, expected, text));
}

absl::Status SetEngine(const std::string& text, JobSettings& settings) {
  if (text != "local" && text != "direct" && text != "flink" && text != "spark") {
    return BadValue("engine", text, "local, direct, flink or spark");
  }
  settings.engine = text;
  return absl::OkStatus();
}

template <std::string JobSettings::* kField>
absl::Status SetText(const std::string& text, JobSettings& settings) {
  settings.*kField = text;
  return absl::OkStatus();
}

// Beam's SDKs have this option too. They send [auto] when the user gave none.
absl::Status SetFlinkMaster(const std::string& text, JobSettings& settings) {
  if (text != "[auto]") settings.flink_master = text == "[local]" ? "" : text;
  return absl::OkStatus();
}

absl::Status SetCheckpointInterval(const std::string& text, JobSettings& settings) {
  constexpr int kLeastMillis = 10;
  int millis = 0;
  if (!absl::SimpleAtoi(text, &millis) || millis < kLeastMillis) {
    return BadValue("checkpoint_interval", text, Format("at least {} milliseconds", kLeastMillis));
  }
  settings.checkpoint_interval = Duration(millis);
  return absl::OkStatus();
}

absl::Status SetOptimizer(const std::string& text, JobSettings& settings) {
  const auto* const name = std::find(kOptimizerNames.begin(), kOptimizerNames.end(), text);
  if (name == kOptimizerNames.end()) return BadValue("optimizer", text, "off, fusion or full");
  settings.optimizer = static_cast<Optimization>(name - kOptimizerNames.begin());
  return absl::OkStatus();
}

absl::Status SetMode(const std::string& text, JobSettings& settings) {
  const auto* const name = std::find(kModeNames.begin(), kModeNames.end(), text);
  if (name == kModeNames.end()) return BadValue("mode", text, "batch, micro-batch or streaming");
  settings.mode = static_cast<Mode>(name - kModeNames.begin());
  return absl::OkStatus();
}

absl::Status SetProductions(const std::string& text, JobSettings& settings) {
  if (text != "strong" && text != "weak") return BadValue("productions", text, "strong or weak");
  settings.productions = text == "weak" ? Productions::kWeak : Productions::kStrong;
  return absl::OkStatus();
}

absl::Status SetParallelism(const std::string& text, JobSettings& settings) {
  if (text == "-1") return absl::OkStatus();  // What Beam's SDKs send when the user gave none.
  int parallelism = 0;
  if (!absl::SimpleAtoi(text, &parallelism) || parallelism < 1 || parallelism > kMaxParallelism) {
    return BadValue("parallelism", text, Format("a whole number from 1 to {}", kMaxParallelism));
  }
  settings.parallelism = parallelism;
  return absl::OkStatus();
}

absl::Status SetMemory(const std::string& text, JobSettings& settings) {
  JOIST_ASSIGN_OR_RETURN(settings.memory_bytes, ParseMemory(text));
  return absl::OkStatus();
}

absl::Status SetRebalance(const std::string& text, JobSettings& settings) {
  if (absl::SimpleAtob(text, &settings.rebalance)) return absl::OkStatus();
  return BadValue("rebalance", text, "true or false");
}

absl::Status SetDirectSeed(const std::string& text, JobSettings& settings) {
  uint64_t seed = 0;
  if (!absl::SimpleAtoi(text, &seed)) {
    return BadValue("direct_seed", text, "a whole number that is not negative");
  }
  settings.direct_seed = seed;
  return absl::OkStatus();
}

absl::Status SetWithoutDocker(const std::string& text, JobSettings& settings) {
  if (absl::SimpleAtob(text, &settings.without_docker)) return absl::OkStatus();
  return BadValue("without_docker", text, "true or false");
}

absl::StatusOr<std::chrono::seconds> ParseSeconds(std::string_view name, const std::string& text) {
  int seconds = 0;
  if (absl::SimpleAtoi(text, &seconds) && seconds > 0) return std::chrono::seconds(seconds);
  return BadValue(name, text, "a positive whole number of seconds");
}

absl::Status SetWorkerStartTimeout(const std::string& text, JobSettings& settings) {
  JOIST_ASSIGN_OR_RETURN(settings.worker_start_timeout, ParseSeconds("worker_start_timeout", text));
  return absl::OkStatus();
}

absl::Status SetStuckTimeout(const std::string& text, JobSettings& settings) {
  JOIST_ASSIGN_OR_RETURN(settings.stuck_timeout, ParseSeconds("stuck_timeout", text));
  return absl::OkStatus();
}

struct Option {
  const char* name;
  absl::Status (*set)(const std::string& text, JobSettings& settings);
  const char* description;
};

constexpr auto kOptions = std::to_array<Option>({
    {"engine", SetEngine,
     "local, flink, spark, or direct for a test in a random order with retries."},
    {"flink_master", SetFlinkMaster, "HOST:PORT of Flink's REST API. By default, a local cluster."},
    {"spark_master", SetText<&JobSettings::spark_master>,
     "spark://HOST:PORT. By default, a local one."},
    {"checkpoint_dir", SetText<&JobSettings::checkpoint_dir>,
     "Where Flink or Spark keeps checkpoints."},
    {"checkpoint_interval", SetCheckpointInterval, "The milliseconds between those checkpoints."},
    {"savepoint_path", SetText<&JobSettings::savepoint_path>,
     "A savepoint of Flink's to go on from."},
    {"optimizer", SetOptimizer, "off, fusion or full."},
    {"mode", SetMode, "batch, micro-batch or streaming. By default, batch if all is bounded."},
    {"productions", SetProductions, "strong, or weak to pass output on before it is durable."},
    {"parallelism", SetParallelism, "The most bundles of this job that run at once."},
    {"memory", SetMemory, "The job's share of the server's memory, such as 512MiB."},
    {"rebalance", SetRebalance, "Whether idle workers take work from busy ones: true or false."},
    {"direct_seed", SetDirectSeed, "Repeats a run of the direct engine."},
    {"without_docker", SetWithoutDocker, "Whether an SDK's own image runs on the host instead."},
    {"worker_start_timeout", SetWorkerStartTimeout, "The seconds that a worker has to connect."},
    {"stuck_timeout", SetStuckTimeout, "The seconds that a bundle may go without any progress."},
});

// The null value if there is no such field.
const Value& Field(const Struct& fields, const std::string& key) {
  const auto field = fields.fields().find(key);
  return field == fields.fields().end() ? Value::default_instance() : field->second;
}

const Value& FindOption(const Struct& options, const std::string& name) {
  const Struct& go_flags =
      Field(Field(options, OptionKey("go_options")).struct_value(), "options").struct_value();
  const std::string dashed = absl::StrReplaceAll(name, {{"_", "-"}});
  for (const Value* const value : {&Field(options, OptionKey(name)),
                                   &Field(options, OptionKey(dashed)), &Field(go_flags, name)}) {
    if (value->kind_case() != Value::KIND_NOT_SET && !value->has_null_value()) return *value;
  }
  return Value::default_instance();
}

absl::StatusOr<std::string> TextOf(const std::string& name, const Value& value) {
  if (value.has_bool_value()) return value.bool_value() ? "true" : "false";
  if (value.has_number_value()) return Format("{}", value.number_value());
  if (!value.has_list_value() && !value.has_struct_value()) return value.string_value();
  return absl::InvalidArgumentError(Format("--{} takes a single value.", name));
}

}  // namespace

std::string OptionKey(std::string_view name) { return Format("beam:option:{}:v1", name); }

absl::Status ApplyOption(const std::string& name, const std::string& text, JobSettings& settings) {
  for (const Option& option : kOptions) {
    if (option.name == name) return text.empty() ? absl::OkStatus() : option.set(text, settings);
  }
  return absl::InvalidArgumentError(Format("The server has no option --{}.", name));
}

absl::StatusOr<JobSettings> ReadSettings(const Struct& options, const JobSettings& defaults) {
  JobSettings settings = defaults;
  for (const Option& option : kOptions) {
    JOIST_ASSIGN_OR_RETURN(const std::string text,
                           TextOf(option.name, FindOption(options, option.name)));
    JOIST_RETURN_IF_ERROR(ApplyOption(option.name, text, settings));
  }
  return settings;
}

std::map<std::string, std::string> SettingsAsText(const JobSettings& settings) {
  const auto text = [](const auto& number) { return number ? std::to_string(*number) : ""; };
  return {
      {"engine", settings.engine},
      {"flink_master", settings.flink_master},
      {"spark_master", settings.spark_master},
      {"checkpoint_dir", settings.checkpoint_dir},
      {"checkpoint_interval",
       settings.checkpoint_interval ? std::to_string(settings.checkpoint_interval->count()) : ""},
      {"savepoint_path", settings.savepoint_path},
      {"optimizer", kOptimizerNames.at(static_cast<size_t>(settings.optimizer))},
      {"mode", kModeNames.at(static_cast<size_t>(settings.mode.value()))},
      {"productions", settings.productions == Productions::kWeak ? "weak" : "strong"},
      {"parallelism", text(settings.parallelism)},
      {"memory", text(settings.memory_bytes)},
      {"rebalance", settings.rebalance ? "true" : "false"},
      {"direct_seed", text(settings.direct_seed)},
      {"stuck_timeout",
       settings.stuck_timeout ? std::to_string(settings.stuck_timeout->count()) : ""},
      {"worker_start_timeout", std::to_string(settings.worker_start_timeout.count())}};
}

absl::StatusOr<std::string> ReadJobName(const Struct& options) {
  return TextOf("job_name", FindOption(options, "job_name"));
}

absl::StatusOr<bool> ReadUpdateFlag(const Struct& options) {
  JOIST_ASSIGN_OR_RETURN(const std::string text, TextOf("update", FindOption(options, "update")));
  bool is_update = false;
  if (!text.empty() && !absl::SimpleAtob(text, &is_update)) {
    return BadValue("update", text, "true or false");
  }
  const Value& mapping = FindOption(options, "transform_name_mapping");
  if (is_update && (!mapping.string_value().empty() || !mapping.struct_value().fields().empty())) {
    return absl::InvalidArgumentError(
        "Joist has no --transform_name_mapping. Give the transforms the names that they had.");
  }
  return is_update;
}

std::optional<std::string> FirstDifference(const Struct& a, const Struct& b) {
  for (const Option& option : kOptions) {
    const auto text = [&](const Struct& options) {
      return TextOf(option.name, FindOption(options, option.name)).value_or("");
    };
    if (text(a) != text(b)) return option.name;
  }
  return std::nullopt;
}

Struct WithSettings(Struct options, const JobSettings& settings) {
  auto& fields = *options.mutable_fields();
  fields[OptionKey("engine")].set_string_value(settings.engine);
  fields[OptionKey("optimizer")].set_string_value(
      kOptimizerNames.at(static_cast<size_t>(settings.optimization())));
  return options;
}

job_pb::DescribePipelineOptionsResponse DescribeOptions() {
  job_pb::DescribePipelineOptionsResponse response;
  for (const Option& option : kOptions) {
    job_pb::PipelineOptionDescriptor& descriptor = *response.add_options();
    descriptor.set_name(option.name);
    // Python would make a BOOLEAN a flag that takes no value, and always send it.
    descriptor.set_type(job_pb::PipelineOptionType::STRING);
    descriptor.set_description(option.description);
    descriptor.set_group("Joist");
  }
  return response;
}

absl::StatusOr<uint64_t> ParseMemory(const std::string& text) {
  const absl::StatusOr<uint64_t> bytes = ParseByteSize(text);
  if (bytes.ok() && *bytes >= kMinMemoryBytes) return *bytes;
  return BadValue("memory", text, "a size of at least 64KiB, such as 512MiB");
}

}  // namespace joist::internal
