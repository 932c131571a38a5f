// Checks that whatever our protos declare, Beam's declare alike. Ours may leave things out.

#include <algorithm>
#include <fstream>
#include <functional>

#include <google/protobuf/descriptor.pb.h>

#include "catch.h"
#include "installed_beam.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

using google::protobuf::DescriptorProto;
using google::protobuf::EnumDescriptorProto;
using google::protobuf::FieldDescriptorProto;
using google::protobuf::FileDescriptorProto;
using google::protobuf::FileDescriptorSet;

// From the full name of each declaration to all that matters about it.
using Declarations = std::map<std::string, std::string>;

void AddEnum(const std::string& scope, const EnumDescriptorProto& type, Declarations& all) {
  const std::string name = Format("{}.{}", scope, type.name());
  // Unlike a field, a value that we leave out would not be harmless.
  all[name] = Format("enum of {} values", type.value_size());
  for (const auto& value : type.value()) {
    all[Format("{}.{}", name, value.name())] = Format("value {}", value.number());
  }
}

std::string DescribeField(const DescriptorProto& message, const FieldDescriptorProto& field) {
  const std::string oneof =
      field.has_oneof_index() ? message.oneof_decl(field.oneof_index()).name() : "";
  const bool packed = !field.options().has_packed() || field.options().packed();
  return Format("{} {} {} = {}, oneof '{}', optional {}, packed {}",
                FieldDescriptorProto::Label_Name(field.label()),
                FieldDescriptorProto::Type_Name(field.type()), field.type_name(), field.number(),
                oneof, field.proto3_optional(), packed);
}

void AddMessage(const std::string& scope, const DescriptorProto& message, Declarations& all) {
  const std::string name = Format("{}.{}", scope, message.name());
  all[name] = message.options().map_entry() ? "map entry" : "message";
  for (const auto& field : message.field()) {
    all[Format("{}.{}", name, field.name())] = DescribeField(message, field);
  }
  for (const auto& nested : message.nested_type()) AddMessage(name, nested, all);
  for (const auto& nested : message.enum_type()) AddEnum(name, nested, all);
}

Declarations DeclarationsOf(const FileDescriptorSet& files) {
  Declarations all;
  for (const FileDescriptorProto& file : files.file()) {
    for (const auto& message : file.message_type()) AddMessage(file.package(), message, all);
    for (const auto& type : file.enum_type()) AddEnum(file.package(), type, all);
    for (const auto& service : file.service()) {
      for (const auto& method : service.method()) {
        all[Format("{}.{}.{}", file.package(), service.name(), method.name())] =
            Format("takes {}, streamed {}; returns {}, streamed {}", method.input_type(),
                   method.client_streaming(), method.output_type(), method.server_streaming());
      }
    }
  }
  return all;
}

const Declarations& BeamsDeclarations() {
  static const Declarations declarations = [] {
    FileDescriptorSet files;
    REQUIRE(files.ParseFromString(InstalledDescriptors()));
    return DeclarationsOf(files);
  }();
  return declarations;
}

// One line for each declaration that Beam lacks or has otherwise.
std::string DifferencesFromBeam(const FileDescriptorSet& files) {
  const Declarations& beams = BeamsDeclarations();
  std::string differences;
  for (const auto& [name, ours] : DeclarationsOf(files)) {
    const std::string theirs = beams.contains(name) ? beams.at(name) : "missing";
    if (ours != theirs) differences += Format("{}: ours is {}, Beam's {}\n", name, ours, theirs);
  }
  return differences;
}

// The build has protoc write these for every file in model/proto/beam/.
FileDescriptorSet OurFiles() {
  std::ifstream input(JOIST_OUR_DESCRIPTORS, std::ios::binary);
  FileDescriptorSet files;
  REQUIRE(input.is_open());
  REQUIRE(files.ParseFromIstream(&input));
  return files;
}

template <typename Protos>
auto& Named(Protos* protos, const std::string& name) {
  const auto found = std::find_if(protos->begin(), protos->end(),
                                  [&](const auto& proto) { return proto.name() == name; });
  REQUIRE(found != protos->end());
  return *found;
}

TEST_CASE("our protos agree with Beam's") {
  const FileDescriptorSet files = OurFiles();

  const std::string differences = DifferencesFromBeam(files);

  CAPTURE(differences);
  CHECK(differences.empty());
  CHECK(DeclarationsOf(files).size() > 500);
}

TEST_CASE("the comparison with Beam's protos notices every kind of change") {
  FileDescriptorSet files = OurFiles();
  FileDescriptorProto& file = Named(files.mutable_file(), "beam/fn_api.proto");
  DescriptorProto& message = Named(file.mutable_message_type(), "StateResponse");
  FieldDescriptorProto& field = Named(message.mutable_field(), "get");
  EnumDescriptorProto& reasons = Named(message.mutable_enum_type(), "ErrorReason");
  auto& method = Named(Named(file.mutable_service(), "BeamFnState").mutable_method(), "State");
  const std::vector<std::pair<std::string, std::function<void()>>> changes = {
      {"StateResponse.fetch", [&] { field.set_name("fetch"); }},
      {"StateResponse.get", [&] { field.set_number(7); }},
      {"StateResponse.get", [&] { field.set_type(FieldDescriptorProto::TYPE_BYTES); }},
      {"StateResponse.get", [&] { field.set_type_name(method.input_type()); }},
      {"StateResponse.get", [&] { field.set_label(FieldDescriptorProto::LABEL_REPEATED); }},
      {"StateResponse.get", [&] { field.clear_oneof_index(); }},
      {"StateReply", [&] { message.set_name("StateReply"); }},
      {"ErrorReason.CANCELLED", [&] { reasons.mutable_value(1)->set_number(7); }},
      {"ErrorReason", [&] { reasons.mutable_value()->RemoveLast(); }},
      {"BeamFnState.State", [&] { method.set_server_streaming(false); }},
      {"BeamFnState.State", [&] { method.set_output_type(method.input_type()); }},
      {"other.BeamFnState", [&] { file.set_package("other"); }},
  };
  const size_t count = changes.size();
  const auto& [name, change] = changes.at(GENERATE_COPY(range(size_t{0}, count)));

  change();
  const std::string differences = DifferencesFromBeam(files);

  CHECK_THAT(differences, test::HasText(name));
}

}  // namespace
}  // namespace joist::internal
