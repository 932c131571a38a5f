#include "storage/compact_pages.h"

namespace joist::internal {

std::optional<std::string> ExpandCompactValues(std::string_view values,
                                               const WindowedValueLayout& layout) {
  if (values.starts_with('\0')) return std::nullopt;
  ByteWriter out;
  WindowedValueView value;
  std::string_view header;
  for (ByteReader in(values); !in.done();) {
    if (in.GetByte() != 0) {
      const char* const start = in.position();
      layout.ReadHeader(in, value);
      header = in.Since(start);
    }
    layout.ReadElement(in, value);
    if (!in.ok()) return std::nullopt;
    out.PutRaw(header);
    out.PutRaw(value.element);
  }
  return out.Release();
}

}  // namespace joist::internal
