#include "guard/secrets.h"

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <google/protobuf/util/json_util.h>

namespace joist::internal {
namespace {

using google::protobuf::Struct;
using google::protobuf::Value;

constexpr size_t kShortestSecret = 4;

// From "beam:option:awsAccessKey:v1" to "_beam_option_aws_access_key_v1_".
std::string WordsOf(std::string_view name) {
  std::string words = "_";
  char previous = '\0';
  for (const char character : name) {
    if (absl::ascii_islower(previous) && absl::ascii_isupper(character)) words += '_';
    words += absl::ascii_isalnum(character) ? absl::ascii_tolower(character) : '_';
    previous = character;
  }
  return words + '_';
}

bool IsSecretName(std::string_view name) {
  constexpr std::array kSigns = {
      "password",      "passwd",           "passphrase",    "_pwd_",     "secret",
      "token_",        "credential",       "_apikey_",      "_api_key_", "_access_key_",
      "_account_key_", "_encryption_key_", "_private_key_", "_jaas_",    "_connection_string_"};
  const std::string words = WordsOf(name);
  return std::ranges::any_of(kSigns,
                             [&](const char* sign) { return absl::StrContains(words, sign); });
}

// Empty unless `text` has the form SCHEME://USER:PASSWORD@HOST.
std::string_view PasswordInUrl(std::string_view text) {
  const size_t scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos) return {};
  text.remove_prefix(scheme_end + 3);
  const size_t at = text.substr(0, text.find('/')).rfind('@');
  const size_t colon = text.find(':');
  if (at == std::string_view::npos || colon > at) return {};
  return text.substr(colon + 1, at - colon - 1);
}

// What is inside the quotes that `text` starts with, or else before its first separator.
std::string_view LeadingValue(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('\'')) {
    return text.substr(0, text.find_first_of("&;, \t\r\n\""));
  }
  size_t end = 1;
  while (end < text.size() && text[end] != text.front()) end += text[end] == '\\' ? 2 : 1;
  return text.substr(1, end - 1);
}

// The values with secret names in `text`, as NAME=VALUE or as "NAME": "VALUE".
std::vector<std::string_view> SecretsNamedIn(std::string_view text) {
  std::vector<std::string_view> found;
  for (size_t at = 0; at < text.size(); ++at) {
    std::string_view name = text.substr(0, at);
    std::string_view value = text.substr(at + 1);
    const bool is_json = text[at] == ':' && name.ends_with('"');
    if (is_json) {
      name.remove_suffix(1);
      while (value.starts_with(' ')) value.remove_prefix(1);
      if (!value.starts_with('"')) continue;
    } else if (text[at] != '=') {
      continue;
    }
    name.remove_prefix(name.find_last_of("\"=:&;,?/ ") + 1);
    if (!IsSecretName(name)) continue;
    value = LeadingValue(value);
    // Hiding these would spoil every message, and keep no secret.
    const std::string lower = absl::AsciiStrToLower(std::string(value));
    if (lower != "true" && lower != "false") found.push_back(value);
    at = value.data() + value.size() - text.data();
  }
  return found;
}

// As in the options that a worker is given, which Java's harness prints.
std::string SpelledInJson(std::string_view text) {
  Value value;
  value.set_string_value(std::string(text));
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(value, &json).ok()) return std::string(text);
  return json.substr(1, json.size() - 2);
}

}  // namespace

Secrets::Secrets(const Struct& options) {
  for (const auto& [name, value] : options.fields()) Collect(value, IsSecretName(name));
  std::ranges::sort(values_, std::greater(), &std::string::size);
}

void Secrets::Collect(const Value& value, bool is_secret) {
  const std::string_view text = value.string_value();
  std::vector<std::string_view> secrets = SecretsNamedIn(text);
  secrets.push_back(is_secret ? text : PasswordInUrl(text));
  for (const std::string_view secret : secrets) {
    if (secret.size() < kShortestSecret) continue;
    values_.emplace_back(secret);
    if (const std::string json = SpelledInJson(secret); json != secret) values_.push_back(json);
  }
  for (const Value& item : value.list_value().values()) Collect(item, is_secret);
  for (const auto& [name, field] : value.struct_value().fields()) {
    Collect(field, is_secret || IsSecretName(name));
  }
}

std::string Secrets::HideIn(std::string text) const {
  for (const std::string& secret : values_) absl::StrReplaceAll({{secret, kMask}}, &text);
  return text;
}

Struct Secrets::HideIn(Struct options) const {
  MaskFields(options);
  return options;
}

void Secrets::MaskFields(Struct& options) const {
  for (auto& [name, value] : *options.mutable_fields()) {
    if (IsSecretName(name) && !value.has_null_value() && !value.has_bool_value()) {
      value.set_string_value(kMask);
    } else {
      Mask(value);
    }
  }
}

void Secrets::Mask(Value& value) const {
  if (value.has_string_value()) value.set_string_value(HideIn(value.string_value()));
  if (value.has_struct_value()) MaskFields(*value.mutable_struct_value());
  if (!value.has_list_value()) return;
  for (Value& item : *value.mutable_list_value()->mutable_values()) Mask(item);
}

}  // namespace joist::internal
