#pragma once

#include "core/schema/status.h"

namespace rota {

struct Caller {
  std::string user;
  bool admin = false;
};

/// Nothing if the caller owns the job or is an admin. `deed` is what they tried, such as "kill it".
std::optional<Refusal> refuseStranger(const Caller& caller, const Job& job, std::string_view deed);

Refusal noSuchJob(JobId id);

}  // namespace rota
