#include "io/records/json_text.h"

#include <algorithm>
#include <utility>

#include <nlohmann/json.hpp>

#include "io/records/bad_value.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

using Kind = JsonNode::Kind;

constexpr size_t kMaxDepth = 200;

// The library's message also has its own error number, and all of the token at fault.
std::string_view CauseIn(std::string_view message) {
  message = message.substr(0, std::min(message.find("; last read"), message.find(" parsing '")));
  const size_t dash = message.find(" - ");
  return message.substr(dash != std::string_view::npos ? dash + 3 : message.find("] ") + 2);
}

class JsonTreeBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit JsonTreeBuilder(std::string_view line) : line_(line) {}

  JsonNode Release() { return std::move(open_.front().children.front()); }

  bool null() override { return Add(Kind::kNull, ""); }
  bool boolean(bool value) override { return Add(Kind::kBool, value ? "true" : "false"); }
  // Only numbers with a minus come here, and a zero has lost it.
  bool number_integer(int64_t value) override {
    return Add(Kind::kNumber, value == 0 ? "-0" : std::to_string(value));
  }
  bool number_unsigned(uint64_t value) override {
    return Add(Kind::kNumber, std::to_string(value));
  }
  bool number_float(double /*value*/, const std::string& text) override {
    std::string with_point = text;  // The library has put in the mark of the program's locale.
    std::ranges::replace(with_point, ',', '.');
    return Add(Kind::kNumber, std::move(with_point));
  }
  bool string(std::string& value) override { return Add(Kind::kString, std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }  // Not in JSON text.

  bool start_object(size_t /*size*/) override { return Open(Kind::kObject); }
  bool end_object() override { return Close(); }
  bool start_array(size_t /*size*/) override { return Open(Kind::kArray); }
  bool end_array() override { return Close(); }

  bool key(std::string& name) override {
    key_ = std::move(name);
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    constexpr size_t kContextBytes = 20;
    const size_t start = std::min(position - std::min(position, kContextBytes), line_.size());
    throw BadValue(Format("it is not one whole JSON object: at byte {}, {}, in {}", position,
                          CauseIn(error.what()), Excerpt(line_.substr(start, 2 * kContextBytes))));
  }

 private:
  bool Add(Kind kind, std::string text) {
    open_.back().children.push_back({kind, std::exchange(key_, {}), std::move(text)});
    return true;
  }

  bool Open(Kind kind) {
    if (open_.size() > kMaxDepth) {
      throw BadValue(Format("it is nested more than {} deep", kMaxDepth));
    }
    open_.push_back({kind, std::exchange(key_, {})});
    return true;
  }

  bool Close() {
    JsonNode node = std::move(open_.back());
    open_.pop_back();
    open_.back().children.push_back(std::move(node));
    return true;
  }

  std::string_view line_;
  std::vector<JsonNode> open_ = std::vector<JsonNode>(1);  // The first holds the root.
  std::string key_;
};

}  // namespace

JsonNode ParseJsonLine(std::string_view line) {
  // The library would take it for the end of the line, and ignore the rest.
  if (const size_t zero = line.find('\0'); zero != std::string_view::npos) {
    throw BadValue(Format("it is not JSON: byte {} is zero", zero + 1));
  }
  JsonTreeBuilder builder(line);
  nlohmann::json::sax_parse(line, &builder);
  return builder.Release();
}

std::string QuoteAsJson(const std::string& text) {
  try {
    return nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    throw BadValue(Format("{} is not UTF-8, which JSON must be: keep binary data in a joist::Bytes",
                          Excerpt(text)));
  }
}

}  // namespace joist::internal
