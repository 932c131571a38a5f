// Short names for the packages of Beam's protos. The messages are in "beam/*.pb.h".
#pragma once

namespace org::apache::beam::model {
namespace expansion::v1 {}
namespace fn_execution::v1 {}
namespace job_management::v1 {}
namespace pipeline::v1 {}
}  // namespace org::apache::beam::model

namespace joist::internal {

namespace expansion_pb = ::org::apache::beam::model::expansion::v1;
namespace fn_pb = ::org::apache::beam::model::fn_execution::v1;
namespace job_pb = ::org::apache::beam::model::job_management::v1;
namespace pipeline_pb = ::org::apache::beam::model::pipeline::v1;

}  // namespace joist::internal
