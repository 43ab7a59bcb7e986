#include "rpc/server/last_inheritance.h"

#include "core/schema/spec.codec.h"

namespace rota {
namespace {

bool isSameText(const std::string& text, capnp::Text::Reader sent) {
  return text == std::string_view(sent.begin(), sent.size());
}

bool isSameInherited(const Inherited& last, wire::Inherited::Reader sent) {
  const auto env = sent.getEnv();
  bool same = last.umask == sent.getUmask() && last.env.size() == env.size();
  for (unsigned index = 0; same && index < env.size(); ++index) {
    same = isSameText(last.env[index].name, env[index].getName()) &&
           isSameText(last.env[index].value, env[index].getValue());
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
