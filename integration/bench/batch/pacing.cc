#include "pacing.h"

#include <chrono>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <thread>

namespace joist::bench {
namespace {

void AwaitFile(const std::string& path) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!std::filesystem::exists(path)) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error(path + " did not appear within a minute");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

void Touch(const std::string& path) {
  if (!std::ofstream(path)) throw std::runtime_error("cannot create " + path);
}

std::chrono::nanoseconds ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

void Spin(std::chrono::microseconds duration) {
  const std::chrono::nanoseconds end = ThreadCpuTime() + duration;
  while (ThreadCpuTime() < end) {
  }
}

}  // namespace

void Hold::Process(const Bytes& /*impulse*/, Emitter<int64_t>& /*emit*/) const { AwaitFile(until); }

void Work::StartBundle() { *has_first_number = false; }

void Work::Process(int64_t number, Emitter<int64_t>& emit) {
  if (!trap.directory.empty()) {
    // While number 0 waits, only a bundle that was split off can reach another.
    const std::string was_split = trap.directory + "/split";
    if (number == 0) {
      *has_first_number = true;
      AwaitFile(was_split);
    } else {
      Touch(was_split);
    }
  }
  Spin(std::chrono::microseconds(micros));
  emit(number);
}

void Work::FinishBundle() const {
  const std::string has_failed = trap.directory + "/failed";
  if (!*has_first_number || std::filesystem::exists(has_failed)) return;
  Touch(has_failed);
  if (trap.failure == "throw") throw std::runtime_error("failing after a split, as asked");
  if (trap.failure == "crash") std::raise(SIGKILL);
}

}  // namespace joist::bench
