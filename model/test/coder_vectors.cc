#include "coder_vectors.h"

#include <cstdlib>
#include <set>
#include <stdexcept>

#include <yaml-cpp/yaml.h>

#include "beam/schema.pb.h"
#include "joist/model/format.h"
#include "joist/model/protos.h"
#include "joist/model/urns.h"
#include "support.h"

namespace joist::internal {
namespace {

using YAML::Node;

void Understand(bool understood, const std::string& what) {
  if (!understood) throw std::runtime_error("not understood: " + what);
}

void AllowKeys(const Node& map, const std::set<std::string>& known) {
  Understand(map.IsMap(), "a value that is not a map");
  for (const auto& entry : map) {
    const auto key = entry.first.as<std::string>();
    Understand(known.contains(key), "key " + key);
  }
}

// The file writes each byte as the character with that number, which the parser gives as UTF-8.
std::string BytesOf(const Node& node) {
  const auto text = node.as<std::string>();
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto lead = static_cast<uint8_t>(text[i]);
    Understand(lead < 0xc4, "a character that is not a byte");
    bytes += static_cast<char>(lead < 0x80 ? lead : lead << 6 | (text.at(++i) & 0x3f));
  }
  return bytes;
}

double DoubleOf(const Node& node) {
  const auto text = node.as<std::string>();
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  Understand(!text.empty() && *end == '\0', "number " + text);
  return number;
}

template <typename Convert>
Value SequenceOf(const Node& node, Convert convert) {
  Understand(node.IsSequence(), "a value that is not a list");
  Value::List items;
  for (const Node& item : node) items.push_back(convert(item));
  return {items};
}

// "-1.25" is the digits -125 at scale 2. The digits take as few bytes as keep their sign.
Value DecimalOf(const Node& node) {
  auto text = node.as<std::string>();
  const size_t point = text.find('.');
  const size_t scale = point == std::string::npos ? 0 : text.size() - point - 1;
  std::erase(text, '.');
  std::string digits;
  for (int64_t rest = std::stoll(text);; rest >>= 8) {
    digits.insert(digits.begin(), static_cast<char>(rest));
    if (rest >= -128 && rest < 128) break;
  }
  return ListOf({Int(static_cast<int64_t>(scale)), Text(digits)});
}

Value AtomOf(pipeline_pb::AtomicType type, const Node& node) {
  if (type == pipeline_pb::STRING) return Text(node.as<std::string>());
  if (type == pipeline_pb::BYTES) return Text(BytesOf(node));
  if (type == pipeline_pb::BOOLEAN) return {node.as<bool>()};
  if (type == pipeline_pb::DOUBLE) return {DoubleOf(node)};
  if (type == pipeline_pb::FLOAT) return {double{static_cast<float>(DoubleOf(node))}};
  return Int(node.as<int64_t>());
}

Value RowOf(const pipeline_pb::Schema& schema, const Node& node);

Value FieldOf(const pipeline_pb::FieldType& type, const Node& node) {
  if (node.IsNull()) return {};
  if (type.has_atomic_type()) return AtomOf(type.atomic_type(), node);
  if (type.has_row_type()) return RowOf(type.row_type().schema(), node);
  if (type.has_array_type() || type.has_iterable_type()) {
    const pipeline_pb::FieldType& element = type.has_array_type()
                                                ? type.array_type().element_type()
                                                : type.iterable_type().element_type();
    return SequenceOf(node, [&](const Node& item) { return FieldOf(element, item); });
  }
  if (type.has_map_type()) {
    Value::List entries;
    for (const auto& entry : node) {
      entries.push_back(ListOf({FieldOf(type.map_type().key_type(), entry.first),
                                FieldOf(type.map_type().value_type(), entry.second)}));
    }
    return {entries};
  }
  Understand(type.has_logical_type(), "type " + type.ShortDebugString());
  const std::string& urn = type.logical_type().urn();
  if (urn == "beam:logical_type:decimal:v1") return DecimalOf(node);
  if (urn == "beam:logical_type:millis_instant:v1") {
    return Millis(node.as<int64_t>() ^ INT64_MIN);  // The file gives it with its sign bit flipped.
  }
  return FieldOf(type.logical_type().representation(), node);
}

Value RowOf(const pipeline_pb::Schema& schema, const Node& node) {
  Understand(std::cmp_equal(node.size(), schema.fields_size()), "a row unlike its schema");
  Value::List fields;
  for (const auto& field : schema.fields()) {
    fields.push_back(FieldOf(field.type(), node[field.name()]));
  }
  return {fields};
}

IntervalWindow IntervalOf(const Node& node) {
  AllowKeys(node, {"end", "span"});
  const auto end = node["end"].as<int64_t>();
  return {Timestamp::FromMillis(end - node["span"].as<int64_t>()), Timestamp::FromMillis(end)};
}

Value PaneOf(const Node& node) {
  using enum PaneInfo::Timing;
  AllowKeys(node, {"is_first", "is_last", "timing", "index", "on_time_index"});
  const std::map<std::string, PaneInfo::Timing> timings = {
      {"EARLY", kEarly}, {"ON_TIME", kOnTime}, {"LATE", kLate}, {"UNKNOWN", kUnknown}};
  return {PaneInfo{.is_first = node["is_first"].as<bool>(),
                   .is_last = node["is_last"].as<bool>(),
                   .timing = timings.at(node["timing"].as<std::string>()),
                   .index = node["index"].as<int64_t>(),
                   .non_speculative_index = node["on_time_index"].as<int64_t>()}};
}

Value ValueOf(const CoderSpec& coder, const Node& node);

Value IterableOf(const CoderSpec& element, const Node& node) {
  return SequenceOf(node, [&](const Node& item) { return ValueOf(element, item); });
}

Value WindowedValueOf(const CoderSpec& coder, const Node& node) {
  AllowKeys(node, {"value", "timestamp", "pane", "windows"});
  return ListOf({Millis(node["timestamp"].as<int64_t>()),
                 IterableOf(coder.components.at(1), node["windows"]), PaneOf(node["pane"]),
                 ValueOf(coder.components.at(0), node["value"])});
}

Value TimerOf(const CoderSpec& coder, const Node& node) {
  AllowKeys(node, {"userKey", "dynamicTimerTag", "windows", "clearBit", "fireTimestamp",
                   "holdTimestamp", "pane"});
  Value firing;
  if (!node["clearBit"].as<bool>()) {
    firing = ListOf({Millis(node["fireTimestamp"].as<int64_t>()),
                     Millis(node["holdTimestamp"].as<int64_t>()), PaneOf(node["pane"])});
  }
  return ListOf({ValueOf(coder.components.at(0), node["userKey"]),
                 Text(node["dynamicTimerTag"].as<std::string>()),
                 IterableOf(coder.components.at(1), node["windows"]), firing});
}

Value ValueOf(const CoderSpec& coder, const Node& node) {
  const std::string& name = coder.urn;
  const std::vector<CoderSpec>& parts = coder.components;
  if (name == urn::kBytesCoder) return AtomOf(pipeline_pb::BYTES, node);
  if (name == urn::kStringCoder) return AtomOf(pipeline_pb::STRING, node);
  if (name == urn::kBoolCoder) return AtomOf(pipeline_pb::BOOLEAN, node);
  if (name == urn::kVarintCoder) return AtomOf(pipeline_pb::INT64, node);
  if (name == urn::kDoubleCoder) return AtomOf(pipeline_pb::DOUBLE, node);
  if (name == urn::kGlobalWindowCoder) return ListOf({});
  if (name == urn::kIntervalWindowCoder) return {IntervalOf(node)};
  if (name == urn::kNullableCoder) return node.IsNull() ? Value() : ValueOf(parts.at(0), node);
  if (name == urn::kTimerCoder) return TimerOf(coder, node);
  if (name == urn::kIterableCoder || name == urn::kStateBackedIterableCoder) {
    return IterableOf(parts.at(0), node);
  }
  if (name == urn::kWindowedValueCoder || name == urn::kParamWindowedValueCoder) {
    return WindowedValueOf(coder, node);
  }
  if (name == urn::kKvCoder) {
    AllowKeys(node, {"key", "value"});
    return ListOf({ValueOf(parts.at(0), node["key"]), ValueOf(parts.at(1), node["value"])});
  }
  if (name == urn::kShardedKeyCoder) {
    AllowKeys(node, {"shardId", "key"});
    return ListOf({Text(BytesOf(node["shardId"])), ValueOf(parts.at(0), node["key"])});
  }
  if (name == urn::kCustomWindowCoder) {
    AllowKeys(node, {"window"});
    const IntervalWindow window = IntervalOf(node["window"]);
    return ListOf({Millis(window.end.millis() - 1), Value{window}});
  }
  pipeline_pb::Schema schema;
  Understand(name == urn::kRowCoder && schema.ParseFromString(coder.payload), "coder " + name);
  return RowOf(schema, node);
}

CoderSpec CoderOf(const Node& node) {
  AllowKeys(node, {"urn", "payload", "components", "non_deterministic", "state"});
  CoderSpec coder{.urn = node["urn"].as<std::string>()};
  if (node["payload"]) coder.payload = BytesOf(node["payload"]);
  for (const Node& component : node["components"]) coder.components.push_back(CoderOf(component));
  return coder;
}

std::vector<CoderContext> ContextsOf(const Node& section) {
  if (!section["nested"]) return {CoderContext::kNested, CoderContext::kOuter};
  return {section["nested"].as<bool>() ? CoderContext::kNested : CoderContext::kOuter};
}

void AddSection(const Node& section, std::vector<CoderVector>& vectors) {
  AllowKeys(section, {"coder", "nested", "examples"});
  const Node coder = section["coder"];
  const Node examples = section["examples"];
  Understand(examples && examples.IsMap() && examples.size() > 0, "a section without examples");

  CoderVector vector{.coder = CoderOf(coder)};
  vector.deterministic = !coder["non_deterministic"] || !coder["non_deterministic"].as<bool>();
  for (const auto& rest : coder["state"]) vector.state[BytesOf(rest.first)] = BytesOf(rest.second);
  for (const auto& example : examples) {
    vector.bytes = BytesOf(example.first);
    vector.value = ValueOf(vector.coder, example.second);
    for (const CoderContext context : ContextsOf(section)) {
      vector.context = context;
      vector.name = Format("{} at line {}, {}", vector.coder.urn, example.first.Mark().line + 1,
                           context == CoderContext::kNested ? "nested" : "outer");
      vectors.push_back(vector);
    }
  }
}

}  // namespace

std::vector<CoderVector> ParseCoderVectors(const std::string& yaml) {
  std::vector<CoderVector> vectors;
  for (const Node& section : YAML::LoadAll(yaml)) AddSection(section, vectors);
  return vectors;
}

}  // namespace joist::internal
