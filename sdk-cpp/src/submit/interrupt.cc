#include "submit/interrupt.h"

#include <csignal>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include "joist/model/signals.h"

namespace joist::internal {

struct InterruptWatch::Loop {
  void AwaitDrain() {
    drain_signal.async_wait([this](const boost::system::error_code& error, int /*signal*/) {
      if (error) return;
      on_drain();
      AwaitDrain();
    });
  }

  std::function<void()> on_drain;
  boost::asio::io_context context;
  boost::asio::signal_set signals{context};
  boost::asio::signal_set drain_signal{context};
  std::thread thread;
};

InterruptWatch::InterruptWatch(std::function<void()> on_interrupt, std::function<void()> on_drain)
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
  if (on_drain && HasDefaultAction(SIGUSR1)) loop_->drain_signal.add(SIGUSR1);
  loop_->on_drain = std::move(on_drain);
  loop_->AwaitDrain();
  loop_->thread = std::thread([this] { loop_->context.run(); });
}

InterruptWatch::~InterruptWatch() {
  loop_->context.stop();
  loop_->thread.join();
}

}  // namespace joist::internal
