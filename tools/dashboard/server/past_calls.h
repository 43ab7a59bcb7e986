#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "tools/dashboard/server/api_call.h"
#include "tools/replay/source.h"

namespace rota::dashboard {

/// Answers calls about a log's past, by replay, on a thread that yields to all others. It keeps
/// the last state for a while, since a page asks several things of one moment.
class PastCalls {
 public:
  /// `history` is read on that thread. `live` tells the pages that a controller serves it.
  PastCalls(const History& history, bool live) : history_(history), live_(live) {}
  PastCalls(const PastCalls&) = delete;
  PastCalls& operator=(const PastCalls&) = delete;

  /// Waits for the call that is being answered, and drops the rest.
  ~PastCalls();

  /// `end` is the log's last synced position, and the moment of a call that names none.
  void answer(ApiCall call, Position end);

 private:
  struct Waiting {
    ApiCall call;
    Position end;
  };

  void run();
  HttpResponse responseTo(const ApiCall& call, Position end);
  const State& stateAt(const Source& source, Position position);

  const History& history_;
  bool live_;
  std::optional<State> state_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Waiting> waiting_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rota::dashboard
