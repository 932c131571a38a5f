#include "joist/expansion_service.h"

#include <mutex>

#include <absl/strings/str_join.h>

#include "beam/artifact_api.grpc.pb.h"
#include "beam/expansion_api.grpc.pb.h"
#include "expansion/configuration.h"
#include "expansion/served_expansion.h"
#include "initialized.h"
#include "joist/harness/listener.h"
#include "joist/model/artifacts.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/model/status.h"
#include "joist/model/utf8.h"
#include "serving.h"
#include "submit/environment.h"

namespace joist {
namespace internal {
namespace {

using ServedTransforms = std::map<std::string, ServedTransform>;

// Callers fetch the files of an expansion from the service that made it.
class ArtifactEndpoint final : public job_pb::ArtifactRetrievalService::Service {
 public:
  void Offer(const pipeline_pb::Components& components) {
    const std::lock_guard lock(mutex_);
    offer_.Add(components);
  }

  grpc::Status ResolveArtifacts(grpc::ServerContext* /*context*/,
                                const job_pb::ResolveArtifactsRequest* request,
                                job_pb::ResolveArtifactsResponse* response) override {
    *response->mutable_replacements() = request->artifacts();
    return grpc::Status::OK;
  }

  grpc::Status GetArtifact(grpc::ServerContext* /*context*/,
                           const job_pb::GetArtifactRequest* request,
                           grpc::ServerWriter<job_pb::GetArtifactResponse>* writer) override {
    return ToGrpcStatus(CurrentOffer().Read(request->artifact(), [&](std::string chunk) {
      job_pb::GetArtifactResponse response;
      response.set_data(std::move(chunk));
      return writer->Write(response);
    }));
  }

 private:
  // A copy, so that a slow reader holds nobody up.
  ArtifactOffer CurrentOffer() {
    const std::lock_guard lock(mutex_);
    return offer_;
  }

  std::mutex mutex_;
  ArtifactOffer offer_;  // Guarded by mutex_.
};

class ExpansionEndpoint final : public expansion_pb::ExpansionService::Service {
 public:
  ExpansionEndpoint(const ServedTransforms& transforms, const pipeline_pb::Environment& environment,
                    ArtifactEndpoint& artifacts)
      : transforms_(transforms), environment_(environment), artifacts_(artifacts) {}

  grpc::Status Expand(grpc::ServerContext* /*context*/,
                      const expansion_pb::ExpansionRequest* request,
                      expansion_pb::ExpansionResponse* response) override {
    const std::string identifier = IdentifierOf(request->transform().spec());
    absl::StatusOr<expansion_pb::ExpansionResponse> expansion = ExpandAs(identifier, *request);
    if (expansion.ok()) {
      artifacts_.Offer(expansion->components());
      *response = *std::move(expansion);
    } else {
      response->set_error(ToValidUtf8(Format("Cannot expand '{}' as the C++ transform '{}': {}",
                                             request->transform().unique_name(), identifier,
                                             ToStd(expansion.status().message()))));
    }
    return grpc::Status::OK;
  }

  grpc::Status DiscoverSchemaTransform(
      grpc::ServerContext* /*context*/,
      const expansion_pb::DiscoverSchemaTransformRequest* /*request*/,
      expansion_pb::DiscoverSchemaTransformResponse* response) override {
    for (const auto& [identifier, transform] : transforms_) {
      auto& config = (*response->mutable_schema_transform_configs())[identifier];
      *config.mutable_config_schema() = SchemaOf(transform.configuration);
      for (const std::string& tag : transform.input_tags) config.add_input_pcollection_names(tag);
      for (const std::string& tag : transform.output_tags) config.add_output_pcollection_names(tag);
      config.set_description(ToValidUtf8(transform.description));
    }
    return grpc::Status::OK;
  }

 private:
  absl::StatusOr<expansion_pb::ExpansionResponse> ExpandAs(
      const std::string& identifier, const expansion_pb::ExpansionRequest& request) const {
    const auto found = transforms_.find(identifier);
    if (found != transforms_.end()) return ExpandServed(found->second, request, environment_);
    const auto append_identifier = [](std::string* out, const auto& entry) { *out += entry.first; };
    return absl::NotFoundError(
        Format("this service has only [{}]", absl::StrJoin(transforms_, ", ", append_identifier)));
  }

  const ServedTransforms& transforms_;
  const pipeline_pb::Environment& environment_;
  ArtifactEndpoint& artifacts_;
};

absl::Status ServeTransforms(const ServedTransforms& transforms, const PipelineOptions& options,
                             const std::string& address) {
  JOIST_RETURN_IF_ERROR(CheckInitialized());
  JOIST_ASSIGN_OR_RETURN(const CppEnvironment environment,
                         MakeEnvironment(options, /*runner_is_embedded=*/false));
  ArtifactEndpoint artifacts;
  ExpansionEndpoint expansion(transforms, environment.proto, artifacts);
  JOIST_ASSIGN_OR_RETURN(const std::unique_ptr<RpcListener> listener,
                         RpcListener::Start(address, {&expansion, &artifacts}));
  AnnounceAndWait("expansion service", listener->endpoint());
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

int ExpansionService::Serve(const std::string& address) const {
  return internal::ExitCodeFor(internal::ServeTransforms(transforms_, options_, address));
}

}  // namespace joist
