// Metrics in Beam's encoding, and how they add up.
#pragma once

#include <compare>
#include <map>
#include <string>

namespace joist::internal {

struct MetricKey {
  friend auto operator<=>(const MetricKey&, const MetricKey&) = default;

  std::string urn;
  std::string type;
  std::map<std::string, std::string> labels;
};

// Encoded payloads by key.
class MetricSet {
 public:
  // Combines `payload` with what is held under `key`, as the key's type prescribes. A payload of
  // an unknown type replaces the old one, as does progress. A malformed one spoils no total.
  void Add(const MetricKey& key, const std::string& payload);
  void Add(const MetricSet& other);

  const std::map<MetricKey, std::string>& payloads() const { return payloads_; }

 private:
  std::map<MetricKey, std::string> payloads_;
};

}  // namespace joist::internal
