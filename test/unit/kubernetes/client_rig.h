#pragma once

// Drives the Kubernetes client from a test's own thread.

#include <csignal>
#include <optional>

#include "plugins/kubernetes/client/answers.h"
#include "plugins/kubernetes/client/watch.h"
#include "rpc/server/event_loop.h"
#include "rpc/server/timer.h"

namespace rota::kube {

class ClientRig {
 public:
  ClientRig() {
    std::signal(SIGPIPE, SIG_IGN);
    tick_.every(std::chrono::milliseconds(2));
  }

  /// Turns the loop. Throws after a minute.
  void runUntil(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (!condition()) {
      if (std::chrono::steady_clock::now() > deadline) {
        throw std::runtime_error("the client did not get there in a minute");
      }
      uv_run(loop.uv(), UV_RUN_ONCE);
    }
  }

  Response call(Api& api, Request request) {
    std::optional<Response> answer;
    const Subscription sent =
        api.send(std::move(request), [&answer](const Response& response) { answer = response; });
    runUntil([&answer] { return answer.has_value(); });
    return *answer;
  }

  /// Each callback adds a line to `seen`.
  Subscription record(Api& api, const std::string& path) {
    const auto name = [](const Json& object) { return textIn(object, {"metadata", "name"}); };
    return watch(
        loop, api, path,
        {.listing = [this] { seen.emplace_back("listing"); },
         .changed = [=, this](const Json& object) { seen.push_back("changed " + name(object)); },
         .listed = [this] { seen.emplace_back("listed"); },
         .deleted = [=, this](const Json& object) { seen.push_back("deleted " + name(object)); },
         .failed =
             [this](const Response& why) { seen.push_back("failed " + std::to_string(why.code)); },
         .resumed = [this] { seen.emplace_back("resumed"); }});
  }

  /// Takes the lines of `seen`, once the last is this.
  std::vector<std::string> seenUntil(const std::string& line) {
    runUntil([&] { return !seen.empty() && seen.back() == line; });
    return std::exchange(seen, {});
  }

  EventLoop loop;
  std::vector<std::string> seen;

 private:
  Timer tick_{loop.uv(), [] {}};
};

}  // namespace rota::kube
