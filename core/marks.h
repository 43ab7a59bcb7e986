#pragma once

#include <capnp/schema.capnp.h>

#include <cstdint>
#include <optional>

namespace rota {

/// The ids of the annotations in core/schema/annotations.capnp.
enum class Mark : std::uint64_t {
  optional = 0xa930e252807142d7,
  shared = 0x838f4a85995a9090,
  keyedBy = 0xee0f1d452d0bd59a,
  gapped = 0xd1c7a3be5f204e69,
  ordered = 0xe04c8744563f38e4,
  thousandths = 0xa723f32052719ab6,
  time = 0xc199d009d46279a1,
  duration = 0xb4c33e5f39b9a6aa,
  capitalized = 0x97f650b6997bad70,
  object = 0xd40dcb57f999935a,
  flatten = 0xe3400b05ef4697ea,
};

/// The value with which a schema's field or node is marked.
template <typename Proto>
std::optional<capnp::schema::Value::Reader> findMark(const Proto& proto, Mark mark) {
  for (auto annotation : proto.getAnnotations()) {
    if (annotation.getId() == static_cast<std::uint64_t>(mark)) {
      return annotation.getValue();
    }
  }
  return std::nullopt;
}

template <typename Proto>
bool hasMark(const Proto& proto, Mark mark) {
  return findMark(proto, mark).has_value();
}

}  // namespace rota
