#pragma once

// Which of a job's pods a user means by `pod`: ROLE-INDEX, a role for its pods, or nothing for all.

#include "core/schema/records.h"

namespace rota {

bool selectsPod(const std::string& pod, const std::string& role, std::uint32_t index);

/// Empty unless one pod alone decides the outcome.
std::string decidingPod(const JobSpec& spec);

/// Of those in the spec. Throws ProgramError if the job can never have such a pod.
std::uint32_t countSelectedPods(JobId job, const JobSpec& spec, const std::string& pod);

}  // namespace rota
