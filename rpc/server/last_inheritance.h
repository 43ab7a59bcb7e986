#pragma once

#include "core/engine.h"
#include "core/schema/spec.capnp.h"

namespace rota {

/// A connection nearly always sends the same environment, and comparing it costs far less than
/// checking, packing and naming it again.
class LastInheritance {
 public:
  /// Valid until the next call. The caller must be the same each time.
  const Inheritance& of(const Engine& engine, const Caller& caller, wire::Inherited::Reader sent);

 private:
  std::optional<Inherited> last_;
  Inheritance inheritance_;
};

}  // namespace rota
