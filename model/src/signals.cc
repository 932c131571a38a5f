#include "joist/model/signals.h"

#include <csignal>

namespace joist::internal {

bool HasDefaultAction(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_DFL;
}

}  // namespace joist::internal
