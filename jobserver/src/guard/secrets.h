// The pipeline options that only a job's workers may see.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <google/protobuf/struct.pb.h>

namespace joist::internal {

// An option is secret if its name has a word such as "password" or "token". So is the password in
// a URL, in any option. Immutable.
class Secrets {
 public:
  static constexpr const char* kMask = "<hidden>";

  explicit Secrets(const google::protobuf::Struct& options);

  // Masks the secrets wherever they occur, except those so short that they would by chance.
  std::string HideIn(std::string text) const;

  google::protobuf::Struct HideIn(google::protobuf::Struct options) const;

 private:
  void Collect(const google::protobuf::Value& value, bool is_secret);
  void Mask(google::protobuf::Value& value) const;
  void MaskFields(google::protobuf::Struct& options) const;

  std::vector<std::string> values_;  // The longest first, since it may contain another.
};

}  // namespace joist::internal
