#include "tools/dashboard/server/host_names.h"

#include <arpa/inet.h>

#include <stdexcept>

#include "plugins/formats/text.h"

namespace rota::dashboard {

std::string hostIn(const std::string& header) {
  return lowered(header.starts_with('[') ? header.substr(1, header.find(']') - 1)
                                         : header.substr(0, header.find(':')));
}

bool isNumeric(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

std::string parseHostName(const std::string& text) {
  std::string name = lowered(text);
  const bool isName =
      !name.empty() &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos;
  if (!isName && !isNumeric(name)) {
    throw std::invalid_argument("must be a host's name or address, with no scheme and no port");
  }
  return name;
}

}  // namespace rota::dashboard
