// What the readers and writers of CSV and JSON Lines know of a user's struct. They convert between
// text and the struct's row encoding, so that none of their work is in a template.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "joist/io/record_options.h"
#include "joist/model/row_schema.h"

namespace joist::internal {

// A RowType that also knows which integers are unsigned.
struct FieldShape {
  using Kind = RowType::Kind;

  Kind kind = Kind::kRow;
  std::vector<FieldShape> parts;
  bool is_optional = false;
  bool is_unsigned = false;
  std::string name;
};

struct RecordFormat {
  enum class Syntax : uint8_t { kCsv, kJsonLines };

  Syntax syntax = Syntax::kCsv;
  FieldShape row;

  // What these leave open, a reader infers from each file.
  std::optional<char> delimiter;
  std::optional<DecimalMark> decimal_mark;
  std::optional<DateOrder> date_order;

  std::string time_zone = "UTC";
  bool has_header = true;
  bool guards_formulas = true;
  bool has_byte_order_mark = false;
};

}  // namespace joist::internal
