#pragma once

#include "test/bench/daemon.h"
#include "test/bench/figures.h"

namespace rota::bench {

/// Picks jobs to ask about, on another thread. Most of them must be in that state.
struct Subject {
  std::string state;
  std::function<JobId()> pick;
};

/// In milliseconds. A percentile is that of the slowest subject.
struct Latencies {
  double show = 0;
  double why = 0;
  double longest = 0;
};

/// Times `show` and `why` from a client of its own, a millisecond apart, until `work` returns.
Latencies probeDuring(const Daemon& daemon, const std::vector<Subject>& subjects,
                      const std::function<void()>& work);

/// Polls. Throws if `what` takes minutes.
void waitFor(const std::string& what, const std::function<bool()>& condition);

/// Throws unless what was timed did its work.
void ensure(bool held, const std::string& otherwise);

}  // namespace rota::bench
