#include "plugins/local/common/process.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <thread>

namespace rota::local {
namespace {

TEST(OwnDescendants, HaveTheChildOfAnotherThreadAndNoStranger) {
  std::promise<pid_t> forked;
  std::promise<void> listed;
  const std::jthread forker([&] {
    const pid_t child = fork();
    if (child == 0) {
      pause();
      _exit(0);
    }
    forked.set_value(child);
    listed.get_future().wait();
  });
  const pid_t child = forked.get_future().get();
  std::vector<pid_t> pids;
  for (const Process& process : ownDescendants()) {
    pids.push_back(process.id.pid);
  }
  listed.set_value();
  ASSERT_GT(child, 0);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  EXPECT_EQ(std::ranges::count(pids, child), 1);
  EXPECT_EQ(std::ranges::count(pids, getpid()), 0);
  EXPECT_EQ(std::ranges::count(pids, getppid()), 0);
}

}  // namespace
}  // namespace rota::local
