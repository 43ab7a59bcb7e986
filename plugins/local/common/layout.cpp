#include "plugins/local/common/layout.h"

#include <algorithm>

#include "core/wording.h"

namespace rota::local {

std::string attemptName(const AttemptKey& key) {
  const auto fit = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  if (!std::ranges::all_of(key.role, fit)) {
    throw std::invalid_argument("a role's name may hold only letters, digits, - and _");
  }
  return concat(key.job, ".", key.task, ".", key.role, ".", key.index, ".", key.attempt, ".",
                key.epoch);
}

}  // namespace rota::local
