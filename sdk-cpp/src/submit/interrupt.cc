#include "submit/interrupt.h"

#include <csignal>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

namespace joist::internal {

bool HasDefaultAction(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_DFL;
}

struct InterruptWatch::Loop {
  boost::asio::io_context context;
  boost::asio::signal_set signals{context};
  std::thread thread;
};

InterruptWatch::InterruptWatch(std::function<void()> on_interrupt)
    : loop_(std::make_unique<Loop>()) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (HasDefaultAction(signal)) loop_->signals.add(signal);
  }
  loop_->signals.async_wait([this, on_interrupt = std::move(on_interrupt)](
                                const boost::system::error_code& error, int /*signal*/) {
    if (error) return;
    loop_->signals.clear();
    on_interrupt();
  });
  loop_->thread = std::thread([this] { loop_->context.run(); });
}

InterruptWatch::~InterruptWatch() {
  loop_->context.stop();
  loop_->thread.join();
}

}  // namespace joist::internal
