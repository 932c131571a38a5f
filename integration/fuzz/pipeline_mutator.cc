// Changes a serialized Pipeline field by field. Changing its bytes would mostly give messages that
// do not parse, or ids that lead nowhere.

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "beam/runner_api.pb.h"
#include "joist/model/compact_values.h"
#include "joist/model/deduplication.h"
#include "joist/model/drain.h"
#include "joist/model/packs.h"
#include "joist/model/protos.h"
#include "joist/model/retractions.h"
#include "joist/model/urns.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace joist::internal {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

// Those that the planner tells apart.
// clang-format off
constexpr std::array kUrns{
    urn::kParDo, urn::kFlatten, urn::kGroupByKey, urn::kImpulse, urn::kWindowInto, urn::kTestStream,
    urn::kCombinePerKey, urn::kReshuffle, urn::kPrecombine, urn::kCombineGroupedValues,
    urn::kPairWithRestriction, urn::kSplitAndSize, urn::kProcessSized, urn::kTruncateSized,
    urn::kDeduplicate, urn::kGroupChanges, urn::kMergePacks, urn::kCompactChunks, urn::kSource,
    urn::kBytesCoder, urn::kBoolCoder, urn::kKvCoder, urn::kIterableCoder, urn::kNullableCoder,
    urn::kLengthPrefixCoder, urn::kStateBackedIterableCoder, urn::kWindowedValueCoder,
    urn::kGlobalWindowCoder, urn::kIntervalWindowCoder, urn::kCustomWindowCoder,
    urn::kSessionWindows, urn::kIterableSideInput, urn::kMultimapSideInput,
    urn::kAnyOfEnvironment, urn::kTemporaryDirectory, "beam:version:sdk_base:go:"};
// clang-format on

// The message that a FunctionSpec's payload is, if the planner reads it.
std::unique_ptr<Message> NewPayload(const std::string& name) {
  if (name == urn::kParDo) return std::make_unique<pipeline_pb::ParDoPayload>();
  if (name == urn::kTestStream) return std::make_unique<pipeline_pb::TestStreamPayload>();
  if (name == urn::kCombinePerKey) return std::make_unique<pipeline_pb::CombinePayload>();
  return nullptr;
}

class PipelineMutator {
 public:
  explicit PipelineMutator(unsigned seed) : random_(seed) {}

  void Mutate(Message& root) {
    std::vector<Message*> messages;
    Collect(root, messages);
    Message& message = *Pick(messages);
    if (auto* spec = dynamic_cast<pipeline_pb::FunctionSpec*>(&message)) {
      if (OneIn(2) && MutatePayload(*spec)) return;
    }
    const google::protobuf::Descriptor& type = *message.GetDescriptor();
    if (type.field_count() == 0) return;
    const FieldDescriptor& field = *type.field(Below(type.field_count()));
    if (field.is_repeated()) {
      MutateList(message, field);
    } else {
      MutateSingle(message, field);
    }
  }

 private:
  int Below(size_t end) { return static_cast<int>(random_() % end); }
  bool OneIn(size_t chances) { return Below(chances) == 0; }

  template <typename List>
  const typename List::value_type& Pick(const List& list) {
    return list[Below(list.size())];
  }

  // Lists the messages of a tree, and notes its strings.
  void Collect(Message& message, std::vector<Message*>& messages) {
    messages.push_back(&message);
    const Reflection& fields = *message.GetReflection();
    std::vector<const FieldDescriptor*> present;
    fields.ListFields(message, &present);
    for (const FieldDescriptor* field : present) {
      if (field->type() == FieldDescriptor::TYPE_STRING && !field->is_repeated()) {
        strings_.push_back(fields.GetString(message, field));
      } else if (field->message_type() != nullptr && !field->is_repeated()) {
        Collect(*fields.MutableMessage(&message, field), messages);
      } else if (field->message_type() != nullptr) {
        for (int i = 0; i < fields.FieldSize(message, field); ++i) {
          Collect(*fields.MutableRepeatedMessage(&message, field, i), messages);
        }
      }
    }
  }

  bool MutatePayload(pipeline_pb::FunctionSpec& spec) {
    const std::unique_ptr<Message> payload = NewPayload(spec.urn());
    if (payload == nullptr || !payload->ParseFromString(spec.payload())) return false;
    Mutate(*payload);
    spec.set_payload(payload->SerializeAsString());
    return true;
  }

  // The seeds start each kind of id with a letter of its own, and each URN has a colon.
  std::string StringLike(std::string old) {
    if (old.find(':') != std::string::npos && !OneIn(4)) return Pick(kUrns);
    if (OneIn(8)) return OneIn(2) ? Pick(kUrns) : MutateBytes(std::move(old));
    constexpr int kTries = 32;
    for (int i = 0; i < kTries; ++i) {
      const std::string& other = Pick(strings_);
      if (other != old && other.starts_with(old.substr(0, 1))) return other;
    }
    return Pick(strings_);
  }

  static std::string MutateBytes(std::string bytes) {
    const size_t size = bytes.size();
    bytes.resize(size + 8);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
    return bytes;
  }

  int64_t AnyNumber() {
    using Limits = std::numeric_limits<int64_t>;
    return Pick(std::array<int64_t, 6>{Limits::min(), -1, 0, 1, 1'000, Limits::max()});
  }

  void MutateSingle(Message& message, const FieldDescriptor& field) {
    const Reflection& fields = *message.GetReflection();
    if (OneIn(8)) return fields.ClearField(&message, &field);
    switch (field.cpp_type()) {
      case FieldDescriptor::CPPTYPE_STRING: {
        const std::string old = fields.GetString(message, &field);
        const bool is_text = field.type() == FieldDescriptor::TYPE_STRING;
        return fields.SetString(&message, &field, is_text ? StringLike(old) : MutateBytes(old));
      }
      case FieldDescriptor::CPPTYPE_BOOL:
        return fields.SetBool(&message, &field, !fields.GetBool(message, &field));
      case FieldDescriptor::CPPTYPE_ENUM:
        return fields.SetEnumValue(&message, &field, Below(field.enum_type()->value_count() + 1));
      case FieldDescriptor::CPPTYPE_INT32:
        return fields.SetInt32(&message, &field, static_cast<int32_t>(AnyNumber()));
      case FieldDescriptor::CPPTYPE_INT64:
        return fields.SetInt64(&message, &field, AnyNumber());
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return Mutate(*fields.MutableMessage(&message, &field));
      default:
        return;
    }
  }

  // Removes an item, or adds a changed copy of one. The items of a map are its entries.
  void MutateList(Message& message, const FieldDescriptor& field) {
    const Reflection& fields = *message.GetReflection();
    const int size = fields.FieldSize(message, &field);
    if (size > 0 && OneIn(2)) {
      fields.SwapElements(&message, &field, Below(size), size - 1);
      fields.RemoveLast(&message, &field);
    } else if (field.type() == FieldDescriptor::TYPE_STRING) {
      const std::string old =
          size > 0 ? fields.GetRepeatedString(message, &field, Below(size)) : "";
      fields.AddString(&message, &field, StringLike(old));
    } else if (field.message_type() != nullptr) {
      Message& added = *fields.AddMessage(&message, &field);
      if (size > 0) added.CopyFrom(fields.GetRepeatedMessage(message, &field, Below(size)));
      if (field.is_map()) MutateSingle(added, *field.message_type()->map_key());
      Mutate(added);
    }
  }

  std::minstd_rand random_;
  std::vector<std::string> strings_ = {""};
};

}  // namespace
}  // namespace joist::internal

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  const google::protobuf::LogSilencer silencer;
  joist::internal::pipeline_pb::Pipeline pipeline;
  if (seed % 16 != 0 && pipeline.ParseFromArray(data, static_cast<int>(size))) {
    joist::internal::PipelineMutator(seed).Mutate(pipeline);
    const std::string bytes = pipeline.SerializeAsString();
    if (bytes.size() <= max_size) return std::ranges::copy(bytes, data).out - data;
  }
  return LLVMFuzzerMutate(data, size, max_size);
}
