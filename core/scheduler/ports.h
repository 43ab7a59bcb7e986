#pragma once

#include "core/scheduler/fit.h"
#include "core/state.h"

namespace rota {

/// Gives a number to each port whose number is Rota's to choose. The pods must fit.
void choosePorts(const State& state, const JobSpec& spec, Pods& pods);

}  // namespace rota
