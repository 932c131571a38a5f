// The row that configures a transform of another SDK, and the payloads in which it travels.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "beam/runner_api.pb.h"
#include "beam/schema.pb.h"
#include "joist/internal/foreign_call.h"
#include "joist/model/protos.h"

namespace joist::internal {

struct Configuration {
  pipeline_pb::Schema schema;
  std::string row;
};

pipeline_pb::Schema SchemaOf(const RowType& row);

// The same row in another schema. Unlike data, it may have no field that the schema lacks.
absl::StatusOr<Configuration> FitTo(const pipeline_pb::Schema& schema, const Configuration& given);

// A schema transform's arguments are fitted to `published`, unless that is null.
absl::StatusOr<pipeline_pb::FunctionSpec> SpecOf(const ForeignCall& transform,
                                                 const pipeline_pb::Schema* published);

// The identifier in a schema transform's payload, or else the URN.
std::string IdentifierOf(const pipeline_pb::FunctionSpec& spec);

absl::StatusOr<Configuration> ConfigurationOf(const pipeline_pb::FunctionSpec& spec);

}  // namespace joist::internal
