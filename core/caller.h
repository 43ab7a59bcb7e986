#pragma once

#include "core/schema/status.h"

namespace rota {

struct Caller {
  std::string user;
  bool admin = false;
};

/// Nothing if the caller owns the job or is an admin. `deed` is what they tried, such as "kill it".
std::optional<Refusal> refuseStranger(const Caller& caller, const Job& job, std::string_view deed);

/// Nothing if the caller is an admin of the whole cluster.
std::optional<Refusal> refuseUser(const Caller& caller, std::string_view deed);

/// Whether the caller is an admin of the queue, or of the whole cluster.
bool administers(const Caller& caller, const Queue& queue);

/// As refuseStranger(), but the admins of the job's queue may too.
std::optional<Refusal> refuseOutsider(const Caller& caller, const Queue& queue, const Job& job,
                                      std::string_view deed);

Refusal noSuchJob(JobId id);
Refusal noSuchNode(const std::string& name);
Refusal wrongState(const Job& job, std::string_view rule, std::string hint = "");

}  // namespace rota
