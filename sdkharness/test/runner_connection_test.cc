#include "transport/runner_connection.h"

#include <atomic>
#include <chrono>
#include <future>
#include <thread>

#include "beam/fn_api.grpc.pb.h"
#include "catch.h"
#include "joist/harness/listener.h"
#include "joist/model/protos.h"

namespace joist::internal {
namespace {

constexpr std::chrono::seconds kPatience(60);

// Gets round to a new stream late, as a busy runner does.
struct SlowLogService final : fn_pb::BeamFnLogging::Service {
  grpc::Status Logging(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<fn_pb::LogControl, fn_pb::LogEntry::List>* stream) override {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    for (fn_pb::LogEntry::List list; stream->Read(&list);) entries += list.log_entries_size();
    return grpc::Status::OK;
  }

  std::atomic<int> entries = 0;
};

struct DataService final : fn_pb::BeamFnData::Service {
  explicit DataService(const SlowLogService& log) : log(log) {}

  grpc::Status Data(grpc::ServerContext* /*context*/,
                    grpc::ServerReaderWriter<fn_pb::Elements, fn_pb::Elements>* stream) override {
    opened.set_value();
    for (fn_pb::Elements elements; stream->Read(&elements);) continue;
    entries_at_end.set_value(log.entries);
    return grpc::Status::OK;
  }

  const SlowLogService& log;
  std::promise<void> opened;
  std::promise<int> entries_at_end;
};

TEST_CASE("a worker hands over its log before it hangs up") {
  SlowLogService log;
  DataService data(log);
  std::future<void> opened = data.opened.get_future();
  std::future<int> entries_at_end = data.entries_at_end.get_future();
  const auto runner = RpcListener::Start("127.0.0.1:0", {&log, &data});
  REQUIRE(runner.ok());
  const std::string& endpoint = (*runner)->endpoint();
  RunnerConnection connection("worker", endpoint);
  const auto bundle = connection.OpenBundle("bundle", {.data_endpoint = endpoint}, {});
  REQUIRE(opened.wait_for(kPatience) == std::future_status::ready);
  bundle->Log(LogLevel::kWarning, "step", "last words");

  connection.Cancel();

  REQUIRE(entries_at_end.wait_for(kPatience) == std::future_status::ready);
  CHECK(entries_at_end.get() == 1);
}

}  // namespace
}  // namespace joist::internal
