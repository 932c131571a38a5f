// A connection to a Spark driver, over a Unix socket. Each message is a word, a space, a text and a
// zero byte.
//
// A connection for a job starts with `directory`, a `name` and a `path` for each file, any of
// `state_directory`, `parallelism`, `interval` and `outlives_server`, and then `run` with the job's
// id. `cancel` may follow. The driver sends `inform`, `warn` and `report`, and ends with `done`,
// `cancelled` or `failed`.
//
// A connection that starts with `lease` says that this server may send more jobs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "joist/fnapi/spawn.h"
#include "joist/model/time.h"

namespace joist::internal {

struct DriverMessage {
  std::string word;
  std::string text;
};

// Not thread-safe.
class DriverChannel {
 public:
  // kUnavailable if nothing listens there.
  static absl::StatusOr<DriverChannel> Connect(const std::filesystem::path& socket);

  // If the driver has gone, it is Receive() that says so.
  void Send(std::string_view word, std::string_view text = {}) const;

  void EndSending() const;

  // Empty if no message comes within `timeout`. kUnavailable once the driver has closed its end.
  absl::StatusOr<std::optional<DriverMessage>> Receive(Duration timeout);

 private:
  explicit DriverChannel(FileDescriptor socket) : socket_(std::move(socket)) {}

  std::optional<DriverMessage> TakeMessage();

  FileDescriptor socket_;
  std::string unread_;
};

}  // namespace joist::internal
