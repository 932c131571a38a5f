// librdkafka's settings, as the user gives them.
#pragma once

#include <map>
#include <string>

#include "joist/io/kafka.h"

namespace joist::internal {

using KafkaSettings = std::map<std::string, std::string>;

// Those of the cluster and of its file. Throws if the file is unusable, or if a setting is one on
// which the connector's guarantees rest. No message holds a value.
KafkaSettings LoadKafkaSettings(const KafkaCluster& cluster);

// `text` with the passwords and keys among `settings` blotted out.
std::string HideSecrets(std::string text, const KafkaSettings& settings);

}  // namespace joist::internal
