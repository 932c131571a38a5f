// Serves a program's transforms to pipelines in other languages.
//
// A served transform is a plain struct whose fields, named in kFieldNames, are its configuration:
//
//   struct SplitWords {
//     static constexpr std::array kFieldNames{"letters"};
//     PCollection<Word> Expand(const PCollection<Line>& lines) const;
//     std::string letters;
//   };
//
// Expand is no template. It takes a PBegin or collections, and returns nothing, a collection or a
// tuple of them. Several inputs are named in `static constexpr std::array kInputTags`, and several
// outputs in kOutputTags. If it throws, the caller gets the message.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "joist/internal/served_transform.h"
#include "joist/options.h"

namespace joist {

class ExpansionService {
 public:
  // Of the options, environment_type and environment_config count. By default the caller stages
  // this program, and its runner starts it as a PROCESS.
  explicit ExpansionService(PipelineOptions options = {}) : options_(std::move(options)) {}

  // Offers the transform as a schema transform, and also under `identifier` as a plain URN.
  template <typename Transform>
  ExpansionService& Add(const std::string& identifier, std::string description = "") {
    internal::ServedTransform served = internal::EraseTransform<Transform>(&Transform::Expand);
    served.description = std::move(description);
    transforms_.insert_or_assign(identifier, std::move(served));
    return *this;
  }

  // Listens on HOST:PORT, where port 0 picks a free one, and prints the endpoint. After SIGINT,
  // SIGTERM or SIGHUP, or an error, it returns an exit code for main.
  int Serve(const std::string& address) const;

 private:
  PipelineOptions options_;
  std::map<std::string, internal::ServedTransform> transforms_;
};

}  // namespace joist
