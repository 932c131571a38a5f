#include "joist/host/worker_pool.h"

#include <chrono>
#include <vector>

#include "catch.h"
#include "joist/simulation/simulated_workers.h"

namespace joist::internal {
namespace {

using namespace std::chrono_literals;

struct PoolOfTwo {
  PoolOfTwo() { workers.start_time = 1s; }

  ~PoolOfTwo() {
    while (!granted.empty()) Release();
    if (!is_closed) Close();
  }

  void Acquire() {
    pool.Acquire("env", [this](absl::StatusOr<std::unique_ptr<Worker>> worker) {
      if (worker.ok()) {
        granted.push_back(*std::move(worker));
      } else {
        errors.push_back(worker.status());
      }
    });
  }

  void Release() {
    pool.Release("env", std::move(granted.back()));
    granted.pop_back();
  }

  void Close() {
    pool.Close([this] { is_closed = true; });
    simulation.RunFor(0ms);
  }

  Simulation simulation{1};
  EventLoop loop{simulation, simulation};
  SimulatedWorkers workers;
  WorkerPool pool{loop, workers.MakeFactory(simulation), 2};
  std::vector<std::unique_ptr<Worker>> granted;
  std::vector<absl::Status> errors;
  bool is_closed = false;
};

TEST_CASE_METHOD(PoolOfTwo, "workers start together, up to the limit, and are reused") {
  for (int i = 0; i < 3; ++i) Acquire();
  simulation.RunFor(1s);
  REQUIRE(granted.size() == 2);

  Release();
  simulation.RunFor(0ms);

  CHECK(granted.size() == 2);
  CHECK(workers.connected.size() == 2);
  CHECK(workers.most_alive == 2);
}

TEST_CASE_METHOD(PoolOfTwo, "a request takes a freed worker rather than wait for a new one") {
  Acquire();
  simulation.RunFor(1s);
  Acquire();
  simulation.RunFor(10ms);

  Release();
  simulation.RunFor(0ms);

  CHECK(granted.size() == 1);
  CHECK(workers.connected.size() == 1);
}

TEST_CASE_METHOD(PoolOfTwo, "a worker that was lost while idle is replaced") {
  Acquire();
  simulation.RunFor(1s);
  Release();
  workers.connected[0] = false;

  Acquire();
  simulation.RunFor(1s);

  REQUIRE(granted.size() == 1);
  CHECK(granted[0]->is_connected());
  CHECK(workers.alive == 1);
}

TEST_CASE_METHOD(PoolOfTwo, "a surplus worker retires while the other is kept busy") {
  Acquire();
  Acquire();
  simulation.RunFor(1s);
  Release();

  for (int i = 0; i < 3; ++i) {
    CHECK(workers.alive == 2);
    Release();
    Acquire();
    simulation.RunFor(WorkerPool::kIdleLimit / 3);
  }

  CHECK(workers.alive == 1);
}

TEST_CASE_METHOD(PoolOfTwo, "closing cuts a start short, and waits for a lent worker") {
  Acquire();
  simulation.RunFor(1s);
  Acquire();

  Close();
  REQUIRE(errors.size() == 1);
  CHECK(absl::IsCancelled(errors[0]));
  CHECK_FALSE(is_closed);

  Release();
  simulation.RunFor(0ms);
  CHECK(is_closed);
  CHECK(workers.alive == 0);
}

}  // namespace
}  // namespace joist::internal
