#pragma once

#include <stdexcept>

namespace rota {

/// The state or the log contradicts itself, through a bug or damage. Nothing may go on from it.
class Corruption : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Checked in every build.
inline void invariant(bool holds, const char* otherwise) {
  if (!holds) {
    throw Corruption(otherwise);
  }
}

}  // namespace rota
