#include "plugins/kubernetes/client/answers.h"

#include <nlohmann/json.hpp>

#include "plugins/formats/text.h"

namespace rota::kube {

std::string textIn(const Json& object, std::initializer_list<const char*> path) {
  const Json* value = &object;
  for (const char* key : path) {
    const auto next = value->find(key);
    if (next == value->end()) {
      return "";
    }
    value = &*next;
  }
  return value->is_string() ? value->get<std::string>() : "";
}

Response responseOf(long code, std::string body) {
  constexpr std::size_t kLongestText = 300;
  Response response{code, std::move(body)};
  if (response.ok()) {
    return response;
  }
  const Json status = Json::parse(response.body, nullptr, false);
  response.reason = textIn(status, {"reason"});
  response.message = textIn(status, {"message"});
  if (code == 401) {
    response.message = "the API server does not accept the controller's credentials";
  } else if (response.message.empty()) {
    // A proxy's page, or a kubelet's line.
    std::string line(split(trimmed(response.body), '\n').front().substr(0, kLongestText));
    std::erase_if(line, [](unsigned char byte) { return byte < ' ' || byte > '~'; });
    response.message = concat("the API server answered ", code, line.empty() ? "" : ": ", line);
  }
  return response;
}

}  // namespace rota::kube
