#include <kj/encoding.h>

#include "plugins/kubernetes/client/api.h"

namespace rota::kube {

std::string escaped(std::string_view text) {
  return kj::encodeUriComponent(kj::arrayPtr(text.data(), text.size())).cStr();
}

std::string podPath(const Api& api, const std::string& name) {
  return "/api/v1/namespaces/" + escaped(api.space()) + "/pods/" + escaped(name);
}

}  // namespace rota::kube
