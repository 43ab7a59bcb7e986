#pragma once

// Support for the generated x.codec.cpp files, and for code that reads a message in place.

#include <capnp/message.h>
#include <kj/function.h>

#include <string>
#include <string_view>
#include <vector>

namespace rota::codec {

inline std::string_view viewOf(capnp::Text::Reader text) { return {text.begin(), text.size()}; }
inline std::string toString(capnp::Text::Reader text) { return {text.begin(), text.size()}; }
inline std::string toString(capnp::Data::Reader data) {
  return {data.asChars().begin(), data.size()};
}
inline void assign(std::string& target, capnp::Text::Reader text) {
  target.assign(text.begin(), text.size());
}
inline void assign(std::string& target, capnp::Data::Reader data) {
  target.assign(data.asChars().begin(), data.size());
}
inline capnp::Text::Reader asText(const std::string& text) { return {text.c_str(), text.size()}; }
inline capnp::Data::Reader asData(std::string_view data) {
  return kj::arrayPtr(data.data(), data.size()).asBytes();
}

template <typename List, typename Decode>
auto decodeList(const List& list, Decode decode) {
  std::vector<decltype(decode(list[0]))> values;
  values.reserve(list.size());
  for (auto item : list) {
    values.push_back(decode(item));
  }
  return values;
}

/// Builds a message and returns it packed. Equal calls give equal bytes.
std::string pack(kj::FunctionParam<void(capnp::MessageBuilder&)> build);

/// Reads a packed message that Rota wrote, of any size.
void unpack(std::string_view bytes, kj::FunctionParam<void(capnp::MessageReader&)> read);

}  // namespace rota::codec
