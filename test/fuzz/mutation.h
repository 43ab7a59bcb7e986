#pragma once

#include "test/fuzz/targets.h"
#include "test/sim/random.h"

namespace rota::fuzz {

/// `text` after one slip of an editor: a value, a line or a byte is changed, lost or repeated.
/// The result depends only on the arguments, on any machine.
std::string mutated(const Target& target, std::string text, sim::Random& random);

}  // namespace rota::fuzz
