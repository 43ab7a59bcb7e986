#pragma once

#include "test/e2e/harness/child.h"

namespace rota::e2e {

/// A pseudo-terminal of 30 rows and 100 columns, at which a test sits as a user does.
class Terminal {
 public:
  Terminal();

  /// With this as its controlling terminal, input and stdout. Its stderr is still captured.
  Invocation seat(Invocation invocation) const;

  void type(const std::string& keys) const;
  void resize(unsigned short rows, unsigned short columns) const;
  bool isRaw() const;

  /// Waits for the text, and returns what has appeared between the last awaited one and it.
  std::string await(const std::string& text);

 private:
  local::Fd near_;
  local::Fd far_;
  std::string path_;
  std::string screen_;
};

}  // namespace rota::e2e
