// The real clock, disk and threads.
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include <absl/synchronization/notification.h>

#include "catch.h"
#include "joist/host/clock.h"
#include "joist/host/disk.h"
#include "joist/host/event_loop.h"
#include "joist/host/executor.h"
#include "joist/simulation/simulation.h"

namespace joist::internal {
namespace {

using test::HasText;

TEST_CASE("the system disk reads back any range of what it wrote") {
  const auto disk = MakeSystemDisk();
  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / ("joist-disk-" + std::to_string(getpid()));
  const std::vector<std::string> pieces = {"abc", "", "defg"};

  REQUIRE(disk->Write(file, pieces).ok());

  CHECK(disk->Read(file, 2, 3).value_or("failed") == "cde");
  CHECK(disk->Read(file, 5, 100).value_or("failed") == "fg");
  CHECK(disk->Read(file, 5, size_t{1} << 60).value_or("failed") == "fg");
  CHECK(disk->Read(file, 100, 1).value_or("failed").empty());
  CHECK(disk->Remove(file).ok());
  CHECK_THAT(disk->Read(file, 0, 1).status().ToString(), HasText("No such file"));
}

TEST_CASE("the system disk reports a full device") {
  const std::vector<std::string> pieces = {"abc"};

  const absl::Status status = MakeSystemDisk()->Write("/dev/full", pieces);

  CHECK(status == absl::ResourceExhaustedError("No space left on device"));
}

TEST_CASE("the system clock rings a short alarm that is set after long ones") {
  absl::Notification short_rang;
  bool long_rang = false;
  auto clock = MakeSystemClock();

  clock->SetAlarm(Duration::max(), [&] { long_rang = true; });
  clock->SetAlarm(std::chrono::hours(1), [&] { long_rang = true; });
  clock->SetAlarm(Duration(1), [&] { short_rang.Notify(); });
  short_rang.WaitForNotification();
  clock.reset();

  CHECK_FALSE(long_rang);
}

TEST_CASE("the system clock drops a cancelled alarm") {
  const auto clock = MakeSystemClock();
  const auto captured = std::make_shared<int>();

  clock->CancelAlarm(clock->SetAlarm(std::chrono::hours(1), [captured] {}));

  CHECK(captured.use_count() == 1);
}

TEST_CASE("tasks that block do not hold up the thread pool") {
  constexpr size_t kTasks = 20;
  std::vector<absl::Notification> done(kTasks + 1);
  auto pool = MakeThreadPool();

  for (size_t i = 0; i < kTasks; ++i) {
    pool->Run([&done, i] {
      done[i + 1].WaitForNotification();
      done[i].Notify();
    });
  }
  pool->Run([&done] { done.back().Notify(); });
  pool.reset();

  CHECK(done.front().HasBeenNotified());
}

TEST_CASE("the event loop runs tasks from many threads one at a time") {
  const auto clock = MakeSystemClock();
  auto pool = MakeThreadPool();
  EventLoop loop(*clock, *pool);
  int count = 0;

  for (int thread = 0; thread < 4; ++thread) {
    pool->Run([&] {
      for (int i = 0; i < 10'000; ++i) loop.Post([&count] { ++count; });
    });
  }
  pool.reset();

  CHECK(count == 40'000);
}

TEST_CASE("a timer that is destroyed as its alarm rings does not run its task") {
  const int seed = GENERATE(range(0, 20));
  Simulation simulation(seed);
  EventLoop loop(simulation, simulation);
  auto first = std::make_unique<Timer>(loop);
  auto second = std::make_unique<Timer>(loop);
  int runs = 0;
  const auto destroy_both = [&] {
    ++runs;
    first.reset();
    second.reset();
  };

  first->Start(Duration(5), destroy_both);
  second->Start(Duration(5), destroy_both);
  simulation.RunFor(Duration(10));

  CHECK(runs == 1);
}

}  // namespace
}  // namespace joist::internal
