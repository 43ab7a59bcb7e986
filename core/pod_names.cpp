#include "core/pod_names.h"

#include <algorithm>

#include "core/wording.h"

namespace rota {

std::string objectNameOf(const std::string& home, JobId job) {
  constexpr std::size_t kOfHome = 8;
  return concat("rota-", home.substr(0, kOfHome), "-", job);
}

std::string gangNameOf(const std::string& home, const AttemptKey& key) {
  return concat(objectNameOf(home, key.job), "-t", key.task, "-a", key.attempt,
                key.epoch > 1 ? concat("e", key.epoch) : "");
}

std::string podNameOf(const std::string& home, const AttemptKey& key) {
  return concat(gangNameOf(home, key), "-", dnsNameOfRole(key.role), "-", key.index);
}

std::string dnsNameOfRole(const std::string& role) {
  std::string name = role;
  for (char& c : name) {
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  std::ranges::replace(name, '_', '-');
  return name.starts_with('-') ? "x" + name : name;
}

std::string hostnameOf(const JobSpec& spec, const AttemptKey& key) {
  return concat(dnsNameOfRole(key.role), "-", key.index, spec.array ? concat("-", key.task) : "");
}

}  // namespace rota
