#include "core/caller.h"

#include <algorithm>

#include "core/wording.h"

namespace rota {

std::optional<Refusal> refuseStranger(const Caller& caller, const Job& job, std::string_view deed) {
  const std::string& owner = job.submission->owner;
  if (caller.admin || caller.user == owner) {
    return std::nullopt;
  }
  return Refusal{RefusalKind::forbidden, concat("job ", job.id, " belongs to ", owner,
                                                ": only its owner or an admin may ", deed)};
}

std::optional<Refusal> refuseUser(const Caller& caller, std::string_view deed) {
  if (caller.admin) {
    return std::nullopt;
  }
  return Refusal{RefusalKind::forbidden, concat("only an admin may ", deed)};
}

bool administers(const Caller& caller, const Queue& queue) {
  return caller.admin || std::ranges::binary_search(queue.rules.admins, caller.user);
}

std::optional<Refusal> refuseOutsider(const Caller& caller, const Queue& queue, const Job& job,
                                      std::string_view deed) {
  return administers(caller, queue) ? std::nullopt : refuseStranger(caller, job, deed);
}

Refusal noSuchJob(JobId id) {
  return {RefusalKind::notFound, concat("there is no job ", id),
          "`rota list --all` shows every job that is kept."};
}

Refusal noSuchNode(const std::string& name) {
  return {RefusalKind::notFound, concat("there is no node \"", name, "\""),
          "`rota nodes` lists them."};
}

Refusal wrongState(const Job& job, std::string_view rule, std::string hint) {
  return {RefusalKind::wrongState, concat("job ", job.id, " is ", nameOf(job.state), ": ", rule),
          std::move(hint)};
}

}  // namespace rota
