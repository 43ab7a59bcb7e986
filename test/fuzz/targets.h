#pragma once

// What must hold of each parser for any input. docs/fuzzing.md describes the targets.

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace rota::fuzz {

/// A parser broke a promise.
class Finding : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

struct Target {
  std::string name;  ///< Also that of its folder in seeds/.
  bool (*check)(std::string_view input);

  /// Repairs the bookkeeping of a mutated input, which would stop it at the door. May be null.
  std::string (*mend)(std::string_view input) = nullptr;
};

const std::vector<Target>& targets();

/// Whether the parser accepts `input`. Throws only Finding.
bool check(const Target& target, std::string_view input);

}  // namespace rota::fuzz
