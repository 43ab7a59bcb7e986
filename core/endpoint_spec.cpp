#include "core/endpoint_spec.h"

#include <algorithm>
#include <set>

#include "core/wording.h"

namespace rota {
namespace {

using namespace checking;

constexpr std::size_t kMaxPortName = 32;
constexpr std::size_t kMaxSshKeys = 100;
constexpr std::size_t kMaxSshKey = 8192;

void checkPortName(const std::string& name, const Path& field) {
  if (!isWord(name, "-_") || name.size() > kMaxPortName) {
    reject(field, concat("a port's name is 1 to ", kMaxPortName, " ASCII letters, digits, - or _"));
  }
}

bool holdsAnIndex(const std::string& name) {
  for (std::size_t start = 0, dash = 0; (dash = name.find('-', start)) != std::string::npos;
       start = dash + 1) {
    if (dash > start && name.find_first_not_of("0123456789", start) == dash) {
      return true;
    }
  }
  return false;
}

/// One line: its type, the key, and any comment.
void resolveSshKey(std::string& key, const Path& field) {
  checkText(key, kMaxSshKey, field);
  if (key.find("PRIVATE KEY") != std::string::npos) {
    reject(field, "is a private key; give the public one, from the .pub file");
  }
  std::ranges::replace_if(key, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  key.erase(key.find_last_not_of(' ') + 1);
  key.erase(0, key.find_first_not_of(' '));
  const std::string type = key.substr(0, key.find(' '));
  std::string body = key.substr(std::min(key.find_first_not_of(' ', type.size()), key.size()));
  body.resize(std::min(body.find(' '), body.size()));
  if (!isWord(type, "-@.") || !isWord(body, "+/=") || !body.starts_with("AAAA") ||
      !(type.starts_with("ssh-") || type.starts_with("ecdsa-") || type.starts_with("sk-"))) {
    reject(field, R"(must be a public key as in a .pub file, such as "ssh-ed25519 AAAA...")");
  }
}

void resolvePorts(Role& role, const std::vector<EndpointSpec>& endpoints) {
  const Path field{"roles", role.name, "ports"};
  std::set<std::string> names(role.ports.begin(), role.ports.end());
  std::set<std::string> variables;
  std::set<std::uint16_t> numbers;
  for (const EndpointSpec& endpoint : endpoints) {
    if (fixesPortOf(endpoint, role)) {
      variables.insert(portVariable(endpoint.name));
      if (!numbers.insert(endpoint.port.value_or(0)).second) {
        reject({"endpoints"}, concat("names port ", endpoint.port.value_or(0), " twice"));
      }
    } else if (endpoint.kind == EndpointKind::ssh ||
               (endpoint.kind == EndpointKind::port && endpoint.role == role.name)) {
      names.insert(endpoint.name);
    }
  }
  if (names.size() > kMaxEndpoints) {
    reject(field, concat("names more than ", kMaxEndpoints, " ports"));
  }
  for (const std::string& name : names) {
    checkPortName(name, field);
    if (!variables.insert(portVariable(name)).second) {
      reject(field, concat("two ports would both be ", portVariable(name)));
    }
  }
  role.ports.assign(names.begin(), names.end());
}

}  // namespace

void resolveEndpoint(EndpointSpec& endpoint, const JobSpec& spec, const Path& field) {
  if (endpoint.kind > EndpointKind::tensorboard) {
    reject(field / "kind", "must be port, ssh, jupyter or tensorboard");
  }
  if (endpoint.kind == EndpointKind::port) {
    checkPortName(endpoint.name, field / "name");
    // An endpoint's id ends in its name, and must not be another's.
    const std::string last = endpoint.name.substr(endpoint.name.rfind('-') + 1);
    if (last == kSshPort || last == "jupyter" || last == "tensorboard") {
      reject(field / "name", concat("cannot end in \"", last, "\", which is a kind of endpoint"));
    }
    if (isService(spec) && holdsAnIndex(endpoint.name)) {
      reject(field / "name", "cannot have a number before a dash, as a service's pods have");
    }
  } else if (endpoint.name.empty() || endpoint.name == nameOf(endpoint.kind)) {
    endpoint.name = nameOf(endpoint.kind);
  } else {
    reject(field / "name", "only a port has a name of its own");
  }
  checkText(endpoint.directory, kMaxPath, field / "directory");
  if (!endpoint.directory.empty() && endpoint.kind < EndpointKind::jupyter) {
    reject(field / "directory", "is for jupyter and tensorboard");
  }
  if (endpoint.kind == EndpointKind::ssh) {
    if (endpoint.port || !endpoint.role.empty()) {
      reject(field, "ssh is on every pod, at a port that Rota chooses");
    }
  } else if (endpoint.role.empty()) {
    endpoint.role = leadRole(spec).name;
  } else if (std::ranges::count(spec.roles, endpoint.role, &Role::name) == 0) {
    reject(field / "role",
           concat("the job has no role \"", endpoint.role.substr(0, kMaxName), "\""));
  }
}

void resolveEndpoints(JobSpec& spec) {
  std::vector<EndpointSpec>& endpoints = spec.endpoints;
  if (endpoints.size() > kMaxEndpoints) {
    reject({"endpoints"}, concat("has more than ", kMaxEndpoints, " entries"));
  }
  for (std::size_t i = 0; i < endpoints.size(); ++i) {
    resolveEndpoint(endpoints[i], spec, {"endpoints", concat(i)});
  }
  std::ranges::sort(endpoints, {}, &EndpointSpec::name);
  endpoints.erase(std::unique(endpoints.begin(), endpoints.end()), endpoints.end());
  const auto twice = std::ranges::adjacent_find(endpoints, {}, &EndpointSpec::name);
  if (twice != endpoints.end()) {
    reject({"endpoints"}, concat("has two that differ and are both called \"", twice->name, "\""));
  }
  if (const auto problem = problemWithCount(endpoints, spec)) {
    reject({"endpoints"}, *problem);
  }
  for (Role& role : spec.roles) {
    resolvePorts(role, endpoints);
    if (role.waitForSsh &&
        (!hasSsh(endpoints) || std::ranges::all_of(spec.roles, &Role::waitForSsh))) {
      reject({"roles", role.name, "waitForSsh"},
             "needs an ssh endpoint, and another role that does not wait");
    }
  }
  if (spec.sshKeys.size() > kMaxSshKeys) {
    reject({"sshKeys"}, concat("has more than ", kMaxSshKeys, " keys"));
  }
  for (std::size_t i = 0; i < spec.sshKeys.size(); ++i) {
    resolveSshKey(spec.sshKeys[i], {"sshKeys", concat(i)});
  }
}

std::optional<std::string> problemWithCount(const std::vector<EndpointSpec>& endpoints,
                                            const JobSpec& spec) {
  // Each is an event at the submission, and again at the end.
  constexpr std::uint64_t kMost = 10'000;
  std::uint64_t count = 0;
  for (const EndpointSpec& endpoint : endpoints) {
    if (endpoint.kind == EndpointKind::ssh) {
      count += podCount(spec);
    } else {
      count += isService(spec) ? roleNamed(spec, endpoint.role).replicas : 1;
    }
  }
  if (count <= kMost) {
    return std::nullopt;
  }
  return concat("the job's pods would have ", count, " endpoints, and the limit is ", kMost);
}

bool isOn(const EndpointSpec& endpoint, const JobSpec& spec, const std::string& role,
          std::uint32_t index) {
  return endpoint.kind == EndpointKind::ssh ||
         (endpoint.role == role && (index == 0 || isService(spec)));
}

std::string portVariable(const std::string& name) {
  std::string variable = "ROTA_PORT_" + name;
  for (char& c : variable) {
    c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  }
  std::ranges::replace(variable, '-', '_');
  return variable;
}

}  // namespace rota
