#include "expansion/configuration.h"

#include <algorithm>

#include "beam/external_transforms.pb.h"
#include "joist/model/format.h"
#include "joist/model/row_converter.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

constexpr urn::Urn kSchemaTransformUrn = "beam:expansion:payload:schematransform:v1";
constexpr urn::Urn kPythonTransformUrn = "beam:transforms:python:fully_qualified_named";

Argument RowOf(const std::vector<Argument>& fields, const std::string& name = "") {
  RowType type{.name = name};
  ByteWriter out;
  out.PutVarint(fields.size());
  out.PutBytes("");  // No field is null.
  for (const Argument& field : fields) {
    type.parts.push_back(field.type);
    out.PutRaw(field.encoded);
  }
  return {std::move(type), out.Release()};
}

Configuration ConfigurationFrom(const std::vector<Argument>& fields) {
  Argument row = RowOf(fields);
  return {SchemaOf(row.type), std::move(row.encoded)};
}

Configuration PythonCall(const ForeignCall& transform) {
  return ConfigurationFrom({Argument::Of("constructor", transform.name), RowOf({}, "args"),
                            RowOf(transform.arguments, "kwargs")});
}

pipeline_pb::FunctionSpec MakeSpec(const std::string& urn, const std::string& payload) {
  pipeline_pb::FunctionSpec spec;
  spec.set_urn(urn);
  spec.set_payload(payload);
  return spec;
}

pipeline_pb::FunctionSpec ConfiguredSpec(const std::string& urn, const Configuration& given) {
  pipeline_pb::ExternalConfigurationPayload payload;
  *payload.mutable_schema() = given.schema;
  payload.set_payload(given.row);
  return MakeSpec(urn, payload.SerializeAsString());
}

pipeline_pb::FunctionSpec SchemaSpec(const std::string& identifier, const Configuration& given) {
  pipeline_pb::SchemaTransformPayload payload;
  payload.set_identifier(identifier);
  *payload.mutable_configuration_schema() = given.schema;
  payload.set_configuration_row(given.row);
  return MakeSpec(kSchemaTransformUrn, payload.SerializeAsString());
}

absl::StatusOr<std::string> ConvertRow(const RowType& from, const RowType& to,
                                       const std::string& row) {
  for (const RowType& field : from.parts) {
    if (std::ranges::count(to.parts, field.name, &RowType::name) > 0) continue;
    return absl::InvalidArgumentError(
        Format("there is no field '{}', only: {}", field.name, FieldNames(to)));
  }
  JOIST_ASSIGN_OR_RETURN(const RowConverter converter, RowConverter::Between(from, to));
  // A caller with nothing to configure may send no row at all.
  const std::string bytes = from.parts.empty() ? RowOf({}).encoded : row;
  ByteReader in(bytes);
  ByteWriter out;
  JOIST_RETURN_IF_ERROR(converter.Convert(in, out));
  if (!in.ok() || !in.done()) return absl::InvalidArgumentError("the row is malformed");
  return out.Release();
}

}  // namespace

pipeline_pb::Schema SchemaOf(const RowType& row) {
  pipeline_pb::Schema schema;
  schema.ParseFromString(RowCoderSpec(row).payload);
  return schema;
}

absl::StatusOr<Configuration> FitTo(const pipeline_pb::Schema& schema, const Configuration& given) {
  const std::optional<RowType> from = ParseRowSchema(given.schema.SerializeAsString());
  const std::optional<RowType> to = ParseRowSchema(schema.SerializeAsString());
  if (!from || !to) {
    return absl::InvalidArgumentError("its configuration has a field of a type that C++ lacks");
  }
  const absl::StatusOr<std::string> row = ConvertRow(*from, *to, given.row);
  if (row.ok()) return Configuration{schema, *row};
  return absl::InvalidArgumentError(
      Format("in its configuration, {}", ToStd(row.status().message())));
}

absl::StatusOr<pipeline_pb::FunctionSpec> SpecOf(const ForeignCall& transform,
                                                 const pipeline_pb::Schema* published) {
  using Kind = ForeignCall::Kind;
  if (transform.kind == Kind::kRaw) return MakeSpec(transform.name, transform.payload);
  if (transform.kind == Kind::kPython) {
    return ConfiguredSpec(kPythonTransformUrn, PythonCall(transform));
  }
  Configuration configuration = ConfigurationFrom(transform.arguments);
  if (transform.kind == Kind::kConfigured) return ConfiguredSpec(transform.name, configuration);
  if (published != nullptr) {
    JOIST_ASSIGN_OR_RETURN(configuration, FitTo(*published, configuration));
  }
  return SchemaSpec(transform.name, configuration);
}

std::string IdentifierOf(const pipeline_pb::FunctionSpec& spec) {
  pipeline_pb::SchemaTransformPayload payload;
  const bool has_identifier =
      spec.urn() == kSchemaTransformUrn && payload.ParseFromString(spec.payload());
  return has_identifier ? payload.identifier() : spec.urn();
}

absl::StatusOr<Configuration> ConfigurationOf(const pipeline_pb::FunctionSpec& spec) {
  if (spec.urn() == kSchemaTransformUrn) {
    pipeline_pb::SchemaTransformPayload payload;
    if (payload.ParseFromString(spec.payload())) {
      return Configuration{payload.configuration_schema(), payload.configuration_row()};
    }
  } else if (pipeline_pb::ExternalConfigurationPayload payload;
             payload.ParseFromString(spec.payload())) {
    return Configuration{payload.schema(), payload.payload()};
  }
  return absl::InvalidArgumentError("its payload is not a configuration row with its schema");
}

}  // namespace joist::internal
