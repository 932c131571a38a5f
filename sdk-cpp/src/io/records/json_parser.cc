#include <array>
#include <set>
#include <string>
#include <vector>

#include "io/records/bad_value.h"
#include "io/records/fields.h"
#include "io/records/json_text.h"
#include "io/records/record_parser.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

using Kind = FieldShape::Kind;

std::string_view Describe(JsonNode::Kind kind) {
  constexpr std::array kNames{"null", "a bool", "a number", "a string", "an array", "an object"};
  return kNames.at(static_cast<size_t>(kind));
}

void Expect(JsonNode::Kind kind, const JsonNode& node) {
  if (node.kind == kind) return;
  throw BadValue(Format("it is {}, and not {}", Describe(node.kind), Describe(kind)));
}

bool IsNull(const JsonNode* node, const FieldShape& field) {
  if (!field.is_optional) return false;
  if (node == nullptr || node->kind == JsonNode::Kind::kNull) return true;
  const bool is_parsed =
      IsScalar(field) && field.kind != Kind::kString && field.kind != Kind::kBytes;
  return is_parsed && node->kind == JsonNode::Kind::kString && IsPlaceholder(node->text);
}

// The member of `object` for each field, or null.
std::vector<const JsonNode*> FindMembers(const JsonNode& object, const FieldShape& row) {
  std::vector<std::string_view> keys;
  keys.reserve(object.children.size());
  for (const JsonNode& member : object.children) keys.push_back(member.key);
  std::vector<const JsonNode*> members;
  for (const FieldShape& field : row.parts) {
    const std::vector<size_t> places = FindName(keys, row, field);
    if (places.size() > 1) throw BadValue(Format("there is more than one key '{}'", field.name));
    if (places.empty() && !field.is_optional) {
      throw BadValue(
          Format("there is no key '{}', and that field is not a std::optional", field.name));
    }
    members.push_back(places.empty() ? nullptr : &object.children[places.front()]);
  }
  return members;
}

class JsonParser final : public RecordParser {
 public:
  JsonParser(const TextFile& file, const RecordFormat& format)
      : start_{.offset = file.start()}, row_(format.row), spelling_(SpellingOf(format)) {}

  TextPosition start() const override { return start_; }

  std::optional<std::string_view> Next(NumberedLines& lines) override { return lines.Next(); }

  bool Encode(std::string_view record, ByteWriter& out) override {
    const size_t first = record.find_first_not_of(" \t");
    if (first == std::string_view::npos) return false;
    if (record[first] == '[') {
      throw BadValue(
          "it starts an array, but JSON Lines has one object a line: convert the file with "
          "jq -c '.[]'");
    }
    EncodeValue(ParseJsonLine(record), row_, out);
    return true;
  }

 private:
  void EncodeValue(const JsonNode& node, const FieldShape& field, ByteWriter& out) const {
    if (field.kind == Kind::kRow) return EncodeRow(node, field, out);
    if (field.kind == Kind::kArray) return EncodeArray(node, field.parts[0], out);
    if (field.kind == Kind::kMap) return EncodeMap(node, field, out);
    if (node.kind == JsonNode::Kind::kNull) {
      throw BadValue("it is null, and the field is not a std::optional");
    }
    if (node.kind >= JsonNode::Kind::kArray) {
      throw BadValue(Format("it is {}, and not a single value", Describe(node.kind)));
    }
    if (field.kind == Kind::kBytes) Expect(JsonNode::Kind::kString, node);
    Spelling spelling = spelling_;
    if (node.kind == JsonNode::Kind::kNumber) spelling.mark = MarkRule::kPoint;
    EncodeScalar(node.text, field, spelling, out);
  }

  void EncodeRow(const JsonNode& node, const FieldShape& row, ByteWriter& out) const {
    Expect(JsonNode::Kind::kObject, node);
    const std::vector<const JsonNode*> members = FindMembers(node, row);
    const auto is_null = [&](size_t i) { return IsNull(members[i], row.parts[i]); };
    PutRowHeader(members.size(), is_null, out);
    for (size_t i = 0; i < members.size(); ++i) {
      try {
        if (!is_null(i)) EncodeValue(*members[i], row.parts[i], out);
      } catch (const BadValue& error) {
        throw BadValue(Format("key '{}': {}", row.parts[i].name, error.what()));
      }
    }
  }

  void EncodeArray(const JsonNode& node, const FieldShape& item, ByteWriter& out) const {
    Expect(JsonNode::Kind::kArray, node);
    out.PutBigEndian(static_cast<uint32_t>(node.children.size()));
    for (size_t i = 0; i < node.children.size(); ++i) {
      try {
        EncodeItem(node.children[i], item, out);
      } catch (const BadValue& error) {
        throw BadValue(Format("item {}: {}", i + 1, error.what()));
      }
    }
  }

  void EncodeMap(const JsonNode& node, const FieldShape& map, ByteWriter& out) const {
    Expect(JsonNode::Kind::kObject, node);
    out.PutBigEndian(static_cast<uint32_t>(node.children.size()));
    std::set<std::string> encoded_keys;
    for (const JsonNode& member : node.children) {
      try {
        const size_t start = out.size();
        EncodeScalar(member.key, map.parts[0], spelling_, out);
        if (!encoded_keys.emplace(out.view().substr(start)).second)
          throw BadValue("it is repeated");
        EncodeItem(member, map.parts[1], out);
      } catch (const BadValue& error) {
        throw BadValue(Format("key {}: {}", Excerpt(member.key), error.what()));
      }
    }
  }

  void EncodeItem(const JsonNode& node, const FieldShape& item, ByteWriter& out) const {
    const bool is_null = IsNull(&node, item);
    if (item.is_optional) out.PutByte(is_null ? 0 : 1);
    if (!is_null) EncodeValue(node, item, out);
  }

  TextPosition start_;
  const FieldShape& row_;
  Spelling spelling_;
};

}  // namespace

std::unique_ptr<RecordParser> NewJsonParser(TextFile& file, const RecordFormat& format) {
  return std::make_unique<JsonParser>(file, format);
}

}  // namespace joist::internal
