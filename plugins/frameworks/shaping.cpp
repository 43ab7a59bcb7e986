#include "plugins/frameworks/shaping.h"

#include <algorithm>

#include "core/wording.h"

namespace rota::frameworks {

using checking::reject;

void allowSettings(const JobSpec& spec, std::string_view own) {
  const auto check = [&](const auto& settings, const char* field) {
    if (settings && field != own) {
      reject({field}, concat("means nothing to the framework ", spec.framework));
    }
  };
  check(spec.mpi, "mpi");
  check(spec.pytorch, "pytorch");
  check(spec.tensorflow, "tensorflow");
  check(spec.dlts, "dlts");
}

void refuseService(const JobSpec& spec) {
  if (isService(spec)) {
    reject({"kind"}, concat("a service's pods start one by one, and those of ", spec.framework,
                            " must start together"));
  }
}

void arrangeRoles(JobSpec& spec, const Names& known) {
  const auto place = [&known](const Role& role) {
    return std::ranges::find(known, role.name) - known.begin();
  };
  for (const Role& role : spec.roles) {
    if (place(role) == std::ssize(known) && !role.daemon) {
      reject({"roles", role.name.substr(0, checking::kMaxName)},
             concat("is no role of this ", spec.framework, " job, which may have ", joined(known),
                    isService(spec) ? "" : ", and others only as daemons"));
    }
  }
  std::ranges::stable_sort(spec.roles, {}, place);
}

Role* findRole(JobSpec& spec, const std::string& name) {
  const auto role = std::ranges::find(spec.roles, name, &Role::name);
  return role == spec.roles.end() ? nullptr : &*role;
}

std::uint32_t replicasOf(const JobSpec& spec, const std::string& role) {
  const auto found = std::ranges::find(spec.roles, role, &Role::name);
  return found == spec.roles.end() ? 0 : found->replicas;
}

bool hasSingle(const JobSpec& spec, const std::string& role) {
  if (replicasOf(spec, role) > 1) {
    reject({"roles", role, "replicas"}, concat("must be 1 under ", spec.framework));
  }
  return replicasOf(spec, role) == 1;
}

void requireLead(const JobSpec& spec, const Names& leads) {
  const Role& first = spec.roles.front();
  if (std::ranges::count(leads, first.name) == 0) {
    reject({"roles"}, concat(spec.framework, " needs the role ", joined(leads, " or ")));
  }
  if (first.daemon) {
    reject({"roles", first.name, "daemon"},
           concat("cannot be set: this role decides the outcome under ", spec.framework));
  }
}

void addLead(JobSpec& spec, const std::string& name) {
  Role& only = spec.roles.front();
  if (only.image.empty()) {
    // While the message can still name the field that the user wrote.
    checking::checkCommand(only.command, {"roles", only.name, "command"});
  }
  Role lead{.name = name,
            .command = only.command,
            .resources = Resources{},
            .env = only.env,
            .image = only.image,
            .expand = only.expand,
            .entrypoint = only.entrypoint};
  spec.roles.insert(spec.roles.begin(), std::move(lead));
}

void makeVitalDaemon(Role& role) { role.daemon = role.vital = true; }

Names idleCommand() { return {"sleep", "infinity"}; }

void makeIdle(Role& role) {
  makeVitalDaemon(role);
  // Manifests start an sshd for their image, whose work the ssh endpoint does on a host.
  const bool isIdle = role.command.empty() ||
                      (role.image.empty() && concat("/", role.command.front()).ends_with("/sshd"));
  if (isIdle && role.ownSshd && !role.image.empty()) {
    role.command = {"/usr/sbin/sshd", "-De"};
    role.entrypoint = false;
  } else if (isIdle) {
    role.command = idleCommand();
    role.entrypoint = false;
  }
}

void addPort(Role& role, const std::string& name) {
  if (std::ranges::count(role.ports, name) == 0) {
    role.ports.push_back(name);
  }
}

void addSsh(JobSpec& spec) {
  if (!hasSsh(spec.endpoints)) {
    spec.endpoints.push_back({.kind = EndpointKind::ssh});
  }
}

void defaultSuccess(JobSpec& spec, SuccessRule rule) {
  if (spec.success == JobSpec().success) {
    spec.success = rule;
  }
}

std::uint32_t gpusOf(const Role& role) {
  const std::int64_t gpu = role.resources ? role.resources->gpu : 0;
  return static_cast<std::uint32_t>(gpu / kWhole + (gpu % kWhole > 0 ? 1 : 0));
}

}  // namespace rota::frameworks
