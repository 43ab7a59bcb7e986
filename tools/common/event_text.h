#pragma once

#include <set>

#include "core/schema/events.h"

namespace rota {

/// Words a run of events. It remembers which jobs are arrays or services, as only their first
/// event says so.
class EventText {
 public:
  /// One printable line, without its newline: position, local time, job, type and what happened.
  std::string of(const Event& event);

  /// For a job whose submission is not among the events.
  void addJob(JobId job, const JobSpec& spec);

  /// For an event of the run that is not shown.
  void skip(const Event& event) { noteJobs(event); }

 private:
  void noteJobs(const Event& event);

  std::set<JobId> arrays_;
  std::map<JobId, std::vector<std::string>> services_;  // Their roles.
};

}  // namespace rota
