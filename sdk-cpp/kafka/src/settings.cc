#include "settings.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "joist/model/format.h"

namespace joist::internal {
namespace {

constexpr std::array kReservedNames{"acks",
                                    "allow.auto.create.topics",
                                    "auto.offset.reset",
                                    "bootstrap.servers",
                                    "enable.idempotence",
                                    "enable.partition.eof",
                                    "group.id",
                                    "metadata.broker.list",
                                    "request.required.acks",
                                    "topic.auto.offset.reset",
                                    "transactional.id"};

constexpr std::array kSignsOfSecrets{"password", "secret", "key.pem", "oauthbearer.config"};

std::string Trimmed(const std::string& text) {
  return std::string(absl::StripAsciiWhitespace(text));
}

KafkaSettings ReadSettingsFile(const std::string& path) {
  std::ifstream file(path);
  KafkaSettings settings;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    line = Trimmed(line);
    if (line.empty() || line.starts_with('#')) continue;
    const size_t equals = line.find('=');
    if (equals == std::string::npos) {
      throw std::invalid_argument(Format("line {} of {} is not NAME=VALUE", number, path));
    }
    settings[Trimmed(line.substr(0, equals))] = Trimmed(line.substr(equals + 1));
  }
  if (!file.eof()) {
    throw std::system_error(errno, std::generic_category(),
                            Format("cannot read the Kafka settings in {}", path));
  }
  return settings;
}

bool IsSecret(const std::string& name) {
  return std::any_of(kSignsOfSecrets.begin(), kSignsOfSecrets.end(),
                     [&](const char* sign) { return name.find(sign) != std::string::npos; });
}

}  // namespace

KafkaSettings LoadKafkaSettings(const KafkaCluster& cluster) {
  KafkaSettings settings = cluster.settings;
  if (!cluster.settings_file.empty()) settings.merge(ReadSettingsFile(cluster.settings_file));
  for (const char* name : kReservedNames) {
    if (settings.contains(name)) {
      throw std::invalid_argument(Format("Joist makes the Kafka setting {}: leave it out", name));
    }
  }
  return settings;
}

std::string HideSecrets(std::string text, const KafkaSettings& settings) {
  for (const auto& [name, value] : settings) {
    if (IsSecret(name) && !value.empty()) absl::StrReplaceAll({{value, "***"}}, &text);
  }
  return text;
}

}  // namespace joist::internal
