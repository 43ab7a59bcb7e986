#include "tools/rota/interrupt.h"

#include <semaphore.h>

#include <csignal>

namespace rota {
namespace {

// Posting a semaphore is one of the few things that a signal handler may do.
sem_t& wakeUp() {
  static sem_t semaphore;
  return semaphore;
}

void handleInterrupt(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
}

}  // namespace

OnInterrupt::OnInterrupt(std::function<void()> action) {
  sem_init(&wakeUp(), 0, 0);
  thread_ = std::thread([this, action = std::move(action)] {
    while (sem_wait(&wakeUp()) != 0) {
    }
    if (!ending_) {
      happened_ = true;
      action();
    }
  });
  handleInterrupt([](int) { sem_post(&wakeUp()); });
}

OnInterrupt::~OnInterrupt() {
  handleInterrupt(SIG_DFL);
  ending_ = true;
  sem_post(&wakeUp());
  thread_.join();
  sem_destroy(&wakeUp());
}

}  // namespace rota
