#include "joist/foreign_transform.h"

namespace joist {

ForeignTransform PythonTransform(std::string name, Arguments arguments) {
  return {ForeignTransform::Kind::kPython, std::move(name), std::move(arguments)};
}

ForeignTransform SchemaTransform(std::string identifier, Arguments arguments) {
  return {ForeignTransform::Kind::kSchema, std::move(identifier), std::move(arguments)};
}

ForeignTransform UrnTransform(std::string urn, Arguments arguments) {
  return {ForeignTransform::Kind::kConfigured, std::move(urn), std::move(arguments)};
}

ForeignTransform UrnTransform(std::string urn, Bytes payload) {
  return {ForeignTransform::Kind::kRaw, std::move(urn), {}, std::move(payload.data)};
}

}  // namespace joist
