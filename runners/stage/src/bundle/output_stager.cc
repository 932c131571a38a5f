#include "bundle/output_stager.h"

#include <algorithm>
#include <utility>

#include "joist/model/format.h"
#include "joist/model/status.h"
#include "storage/compact_pages.h"

namespace joist::internal {

OutputStager::OutputStager(const StageContext& context)
    : context_(context), tails_(context.stage.outputs.size()) {
  for (const StageOutput& output : context.stage.outputs) {
    std::vector<Route>& routes = routes_.emplace_back();
    for (const Destination& destination : output.destinations) {
      const BlockShape shape = ShapeFor(context.plan, destination);
      const auto route = std::find_if(routes.begin(), routes.end(),
                                      [&](const Route& other) { return other.shape == shape; });
      if (route == routes.end()) {
        routes.push_back({shape, BlockBuilder(shape, context.plan.key_groups), {destination}});
      } else {
        route->destinations.push_back(destination);
      }
    }
  }
}

absl::Status OutputStager::Add(size_t output, std::string_view values) {
  if (output >= routes_.size()) {
    return absl::InvalidArgumentError(
        Format("A worker wrote to output {} of '{}', which has only {}.", output,
               context_.stage.name, routes_.size()));
  }
  const std::optional<WindowedValueLayout>& layout = context_.output_layouts[output];
  if (!layout) return absl::OkStatus();
  const bool is_chunk = tails_[output].empty() && CompactChunk::StartsAt(values);
  return is_chunk ? AddChunk(output, *layout, values) : AddValues(output, *layout, values);
}

absl::Status OutputStager::AddChunk(size_t output, const WindowedValueLayout& layout,
                                    std::string_view bytes) {
  ByteReader in(bytes);
  const CompactChunk chunk = CompactChunk::Read(in);
  if (!in.ok() || !in.done()) return Garbled(output);

  std::vector<Route>& routes = routes_[output];
  if (routes.size() == 1 && routes.front().builder.Fits(chunk)) {
    routes.front().builder.Append(chunk);
    buffered_bytes_ += bytes.size();
    return buffered_bytes_ < context_.memory.staging ? absl::OkStatus() : Flush();
  }
  // The job runs in another mode than it was planned for.
  for (const CompactChunk::Part& part : chunk.parts) {
    const std::optional<std::string> values = ExpandCompactValues(part.values, layout);
    if (!values) return Garbled(output);
    JOIST_RETURN_IF_ERROR(AddValues(output, layout, *values));
  }
  return absl::OkStatus();
}

absl::Status OutputStager::AddValues(size_t output, const WindowedValueLayout& layout,
                                     std::string_view values) {
  std::vector<Route>& routes = routes_[output];
  WindowedValueView value;
  std::string_view unread = tails_[output].Join(values);
  for (ByteReader in(unread); !in.done(); unread = {in.position(), in.remaining()}) {
    layout.Read(in, value);
    if (!in.ok()) [[unlikely]] {
      break;
    }
    for (Route& route : routes) {
      const size_t size_before = route.builder.bytes();
      route.builder.Add(value);
      buffered_bytes_ += route.builder.bytes() - size_before;
    }
    if (buffered_bytes_ >= context_.memory.staging) JOIST_RETURN_IF_ERROR(Flush());
  }
  return tails_[output].Keep(unread) ? absl::OkStatus() : Garbled(output);
}

absl::StatusOr<std::vector<OutputBlock>> OutputStager::Finish() {
  for (size_t output = 0; output < tails_.size(); ++output) {
    if (!tails_[output].empty()) return Garbled(output);
  }
  JOIST_RETURN_IF_ERROR(Flush());
  return std::exchange(staged_, {});
}

absl::Status OutputStager::Flush() {
  buffered_bytes_ = 0;
  for (std::vector<Route>& routes : routes_) {
    for (Route& route : routes) {
      if (route.builder.bytes() == 0) continue;
      JOIST_ASSIGN_OR_RETURN(const Block block, route.builder.Build(context_.blocks));
      for (const Destination& to : route.destinations) staged_.push_back({to, block});
    }
  }
  return absl::OkStatus();
}

absl::Status OutputStager::Garbled(size_t output) const {
  return absl::InvalidArgumentError(
      Format("A worker wrote bytes to '{}' that its coder cannot have written. Check that the "
             "collection's coder matches its elements.",
             context_.stage.outputs[output].collection));
}

}  // namespace joist::internal
