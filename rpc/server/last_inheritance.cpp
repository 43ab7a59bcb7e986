#include "rpc/server/last_inheritance.h"

#include "core/codec.h"
#include "core/schema/spec.codec.h"

namespace rota {
namespace {

bool isSameInherited(const Inherited& last, wire::Inherited::Reader sent) {
  const auto env = sent.getEnv();
  bool same = last.umask == sent.getUmask() && last.env.size() == env.size();
  for (unsigned index = 0; same && index < env.size(); ++index) {
    same = last.env[index].name == codec::viewOf(env[index].getName()) &&
           last.env[index].value == codec::viewOf(env[index].getValue());
  }
  return same;
}

}  // namespace

const Inheritance& LastInheritance::of(const Engine& engine, const Caller& caller,
                                       wire::Inherited::Reader sent) {
  if (!last_ || !isSameInherited(*last_, sent)) {
    inheritance_ = engine.inheritanceOf(caller, last_.emplace(decode(sent)));
    // It may be of any size.
    if (inheritance_.refusal) {
      last_.reset();
    }
  }
  return inheritance_;
}

}  // namespace rota
