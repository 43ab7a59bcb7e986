#pragma once

#include <set>

#include "core/schema/events.h"

namespace rota {

/// Words a run of events. It remembers which jobs are arrays, as only their first event says so.
class EventText {
 public:
  /// One printable line, without its newline: position, local time, job, type and what happened.
  std::string of(const Event& event);

  /// For an array whose submission is not among the events.
  void addArray(JobId job) { arrays_.insert(job); }

 private:
  void noteArrays(const Event& event);

  std::set<JobId> arrays_;
};

}  // namespace rota
