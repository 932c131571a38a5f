#include "client.h"

#include <array>
#include <chrono>
#include <future>
#include <stdexcept>
#include <thread>
#include <tuple>
#include <utility>

#include "joist/model/format.h"
#include "outage.h"

namespace joist::internal {
namespace {

// A broker that refuses connections is reported after the first. A slow one also gets the second.
constexpr int kFirstTimeoutMs = 3'000;
constexpr int kSecondTimeoutMs = 12'000;

constexpr std::chrono::seconds kCloseTimeout(5);

using ErrorText = std::array<char, 512>;

// Whether trying again is pointless.
bool IsPermanent(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__INVALID_ARG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
      return true;
    default:
      return false;
  }
}

bool IsSlow(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TRANSPORT;
}

// The broker blames the credentials, though the fault is in the client's last message.
std::string WithScramHint(const std::string& error) {
  constexpr int kFirstSoundVersion = 0x020601ff;
  if (rd_kafka_version() >= kFirstSoundVersion || error.find("SCRAM") == std::string::npos) {
    return error;
  }
  return Format("{}. SCRAM with Kafka 4 needs librdkafka 2.6.1, and this is {}", error,
                rd_kafka_version_str());
}

// librdkafka's own message is left out, since it repeats the value.
void Set(rd_kafka_conf_t* configuration, const std::string& name, const std::string& value) {
  ErrorText unused{};
  switch (
      rd_kafka_conf_set(configuration, name.c_str(), value.c_str(), unused.data(), unused.size())) {
    case RD_KAFKA_CONF_OK:
      return;
    case RD_KAFKA_CONF_UNKNOWN:
      throw std::invalid_argument(Format("librdkafka has no setting named {}", name));
    default:
      throw std::invalid_argument(
          Format("librdkafka does not accept the value of the setting {}", name));
  }
}

}  // namespace

KafkaClient::Role KafkaClient::Observer() {
  return {.fixed = {{"isolation.level", "read_uncommitted"}}};
}

KafkaClient::KafkaClient(const KafkaCluster& cluster, std::string topic, const Role& role)
    : brokers_(cluster.brokers),
      topic_name_(std::move(topic)),
      user_settings_(LoadKafkaSettings(cluster)) {
  Configuration configuration = Configure(role);
  ErrorText error{};
  handle_.reset(rd_kafka_new(role.type, configuration.get(), error.data(), error.size()));
  if (!handle_) {
    throw std::invalid_argument(
        Format("the Kafka settings are unusable: {}", HideSecrets(error.data(), user_settings_)));
  }
  std::ignore = configuration.release();  // The client owns it now.
  topic_.reset(rd_kafka_topic_new(handle(), topic_name_.c_str(), nullptr));
  if (!topic_) Fail("open", rd_kafka_last_error());
}

KafkaClient::Configuration KafkaClient::Configure(const Role& role) {
  const KafkaSettings common{{"allow.auto.create.topics", "false"},
                             {"bootstrap.servers", brokers_},
                             {"client.id", "joist"},
                             {"reconnect.backoff.max.ms", "1000"},
                             {"socket.keepalive.enable", "true"},
                             {"socket.nagle.disable", "true"}};
  Configuration configuration(rd_kafka_conf_new());
  for (const KafkaSettings* layer : {&common, &role.defaults, &user_settings_, &role.fixed}) {
    for (const auto& [name, value] : *layer) Set(configuration.get(), name, value);
  }
  rd_kafka_conf_set_opaque(configuration.get(), this);
  rd_kafka_conf_set_error_cb(configuration.get(), OnError);
  if (role.type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(configuration.get(), OnDelivery);
  if (!user_settings_.contains("debug")) rd_kafka_conf_set_log_cb(configuration.get(), nullptr);
  return configuration;
}

// rd_kafka_destroy has no timeout, and some races in librdkafka keep it from ever returning.
void KafkaClient::Close(rd_kafka_t* handle) {
  std::packaged_task<void()> close([handle] { rd_kafka_destroy(handle); });
  const std::future<void> closed = close.get_future();
  std::thread(std::move(close)).detach();
  closed.wait_for(kCloseTimeout);
}

void KafkaClient::OnError(rd_kafka_t* /*handle*/, int code, const char* reason, void* self) {
  // That one only sums up the others.
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;
  static_cast<KafkaClient*>(self)->connection_error_ = WithScramHint(reason);
}

void KafkaClient::OnDelivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* message,
                             void* self) {
  rd_kafka_resp_err_t& first = static_cast<KafkaClient*>(self)->delivery_error_;
  if (first == RD_KAFKA_RESP_ERR_NO_ERROR) first = message->err;
}

int KafkaClient::CountPartitions() {
  int count = 0;
  Ask("find", [&](int timeout_ms) {
    const rd_kafka_metadata_t* answer = nullptr;
    const rd_kafka_resp_err_t code =
        rd_kafka_metadata(handle(), /*all_topics=*/0, topic(), &answer, timeout_ms);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;
    const KafkaPtr<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
    if (metadata->topic_cnt != 1) return RD_KAFKA_RESP_ERR__PARTIAL;
    count = metadata->topics->partition_cnt;
    return metadata->topics->err;
  });
  return count;
}

int64_t KafkaClient::OffsetAt(int partition, Timestamp time) {
  if (time.millis() <= 0) return ListOffset(partition, RD_KAFKA_OFFSET_BEGINNING);
  // The end is asked first, so that no record falls between the two answers.
  const int64_t end = ListOffset(partition, RD_KAFKA_OFFSET_END);
  if (time == Timestamp::Max()) return end;
  const int64_t found = ListOffset(partition, time.millis());
  return found < 0 ? end : found;
}

// rd_kafka_query_watermark_offsets would do for the two ends, but it outlasts its timeout.
int64_t KafkaClient::ListOffset(int partition, int64_t query) {
  int64_t offset = 0;
  const auto request = [&](int timeout_ms) {
    const KafkaOffsetList list = ListOf(partition, query);
    const rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(handle(), list.get(), timeout_ms);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;
    offset = list->elems->offset;
    const bool is_unanswered = query < 0 && offset < 0;
    if (list->elems->err != RD_KAFKA_RESP_ERR_NO_ERROR || !is_unanswered) return list->elems->err;
    return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
  };
  Ask(Format("look into partition {} of", partition), [&](int timeout_ms) {
    rd_kafka_resp_err_t code = request(timeout_ms);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR || IsSlow(code)) return code;

    // For this request librdkafka would go on using the partitions and leaders that it last saw.
    const bool exists = partition < CountPartitions();
    code = request(timeout_ms);
    const bool is_lagging = exists && code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    return is_lagging ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : code;
  });
  return offset;
}

std::optional<int64_t> KafkaClient::CommittedOffset(int partition) {
  const KafkaOffsetList list = ListOf(partition, RD_KAFKA_OFFSET_INVALID);
  Ask("read a group's offset in", [&](int timeout_ms) {
    const rd_kafka_resp_err_t code = rd_kafka_committed(handle(), list.get(), timeout_ms);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return list->elems->err;
    // If the broker refuses to name the group's coordinator, the request only times out.
    const KafkaPolled refusal(rd_kafka_consumer_poll(handle(), /*timeout_ms=*/0));
    return refusal ? refusal->err : code;
  });
  if (list->elems->offset < 0) return std::nullopt;
  return list->elems->offset;
}

KafkaOffsetList KafkaClient::ListOf(int partition, int64_t offset) const {
  KafkaOffsetList list(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(list.get(), topic_name_.c_str(), partition)->offset = offset;
  return list;
}

void KafkaClient::Ask(const std::string& action,
                      const std::function<rd_kafka_resp_err_t(int timeout_ms)>& request) {
  rd_kafka_resp_err_t code = request(kFirstTimeoutMs);
  ServeEvents();
  if (IsSlow(code) && connection_error_.empty()) code = request(kSecondTimeoutMs);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) Fail(action, code);
  connection_error_.clear();
}

void KafkaClient::Fail(const std::string& action, rd_kafka_resp_err_t code,
                       const std::string& detail) {
  ServeEvents();
  std::string cause = detail.empty() ? rd_kafka_err2str(code) : detail;
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) cause = "it does not exist";
  if (!IsPermanent(code) && !connection_error_.empty()) cause += "; " + connection_error_;
  const std::string message = Format("cannot {} Kafka topic '{}' at {}: {}", action, topic_name_,
                                     brokers_, HideSecrets(cause, user_settings_));
  if (IsPermanent(code)) throw std::runtime_error(message);
  throw KafkaUnavailable(message);
}

}  // namespace joist::internal
