#include "proto/go_dialect.h"

#include "joist/model/bytes.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

bool IsStringCoder(const std::string& id, const pipeline_pb::Components& components) {
  const auto coder = components.coders().find(id);
  if (coder == components.coders().end()) return false;
  const std::string& kind = coder->second.spec().urn();
  return kind == urn::kBytesCoder || kind == urn::kStringCoder;
}

// Of the elements that Go allows, only strings have a length that the outer context leaves out.
void DropLengths(pipeline_pb::TestStreamPayload& payload) {
  for (auto& event : *payload.mutable_events()) {
    if (!event.has_element_event()) continue;
    for (auto& element : *event.mutable_element_event()->mutable_elements()) {
      ByteReader in(element.encoded_element());
      const std::string value(in.GetBytes());
      if (in.ok() && in.done()) element.set_encoded_element(value);
    }
  }
}

}  // namespace

// Go offers no transforms to other SDKs, so its environment means that it wrote the pipeline.
bool IsFromGo(const pipeline_pb::Components& components) {
  for (const auto& [id, environment] : components.environments()) {
    for (const std::string& capability : environment.capabilities()) {
      if (capability.starts_with("beam:version:sdk_base:go:")) return true;
    }
  }
  return false;
}

// What is malformed stays as it is, for the reader to refuse.
std::string StandardTestStreamPayload(const pipeline_pb::PTransform& stream,
                                      const pipeline_pb::Components& components) {
  const std::string& original = stream.spec().payload();
  if (!IsFromGo(components) || stream.outputs().size() != 1) return original;
  const auto output = components.pcollections().find(stream.outputs().begin()->second);
  pipeline_pb::TestStreamPayload payload;
  if (output == components.pcollections().end() || !payload.ParseFromString(original)) {
    return original;
  }
  payload.set_coder_id(output->second.coder_id());
  if (IsStringCoder(payload.coder_id(), components)) DropLengths(payload);
  return payload.SerializeAsString();
}

}  // namespace joist::internal
