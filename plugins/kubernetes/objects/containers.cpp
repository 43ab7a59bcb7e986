// Who a pod's containers are, and what the main one runs with.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/image_groups.h"
#include "core/kubernetes.h"
#include "core/leave.h"
#include "core/resources.h"
#include "core/spec.h"
#include "core/wording.h"
#include "plugins/formats/kubernetes_quantity.h"
#include "plugins/formats/text.h"
#include "plugins/kubernetes/objects/parts.h"
#include "plugins/kubernetes/objects/template.h"
#include "plugins/kubernetes/sessions/terminal_gate.h"
#include "plugins/kubernetes/tools/equipment.h"

namespace rota::kube {
namespace {

constexpr const char* kVisibleGpus = "NVIDIA_VISIBLE_DEVICES";

std::optional<Identity> accountOfOwner(const PodParts& parts, std::optional<Identity> onMachine) {
  const KubernetesConfig& config = parts.given.config;
  const auto listed = std::ranges::find(config.accounts, parts.launch.owner, &PodAccount::name);
  if (listed != config.accounts.end()) {
    return Identity{*listed->uid, listed->gid.value_or(*listed->uid)};
  }
  if (!onMachine && config.defaultUid) {
    return Identity{*config.defaultUid, *config.defaultUid};
  }
  return onMachine;
}

std::optional<std::uint32_t> idInTemplate(const PodParts& parts, const char* field) {
  for (const Json* holder : {&parts.main(), &parts.spec()}) {
    if (const Json& id = fieldOf(fieldOf(*holder, "securityContext"), field); !id.is_null()) {
      return id.get<std::uint32_t>();
    }
  }
  return std::nullopt;
}

// An image is its user's own, and a setuid program in it would be root on every mount.
void forbidEscalation(Json& container) {
  Json& context = container["securityContext"];
  // Kubernetes refuses it beside these, which need leave.
  if (fieldOf(context, "privileged") != true && !fieldOf(context, "capabilities").contains("add")) {
    context.emplace("allowPrivilegeEscalation", false);
  }
}

// The limit that a template sets apart from its request stays, and any other follows the booking.
void setLimit(const Json& written, const std::string& name, bool byDefault, Json& resources) {
  const Json& request = fieldOf(fieldOf(written, "requests"), name);
  const Json& limit = fieldOf(fieldOf(written, "limits"), name);
  const Json booked = fieldOf(resources["requests"], name);
  const std::int64_t scale = name == "cpu" ? kWhole : 1;
  if (limit.is_null() && !(byDefault && request.is_null())) {
    return;
  }
  const bool standsApart = !request.is_null() && amountOf(limit, scale) > amountOf(request, scale);
  if (booked.is_null() && standsApart) {
    resources["requests"][name] = "0";
    resources["limits"][name] = limit;
  } else if (!booked.is_null()) {
    resources["limits"][name] =
        standsApart && amountOf(limit, scale) > amountOf(booked, scale) ? limit : booked;
  }
}

void renameGpus(Json& container, const std::string& gpuResource) {
  for (const char* side : {"requests", "limits"}) {
    if (fieldOf(fieldOf(container, "resources"), side).contains(kTemplateGpu)) {
      Json& amounts = container["resources"][side];
      Json count = std::move(amounts[kTemplateGpu]);
      amounts.erase(kTemplateGpu);
      amounts[gpuResource] = std::move(count);
    }
  }
}

// Any other may be a secret.
bool isOpenVariable(const std::string& name) {
  static const std::vector<std::string> kNames{"ROTA_JOB_ID",
                                               "ROTA_ROLE",
                                               "ROTA_INDEX",
                                               "ROTA_ATTEMPT",
                                               "ROTA_NODE",
                                               "ROTA_QUEUE",
                                               "ROTA_USER",
                                               "ROTA_RANK",
                                               "ROTA_TASK",
                                               "ROTA_WORLD_SIZE",
                                               "CUDA_VISIBLE_DEVICES",
                                               "CUDA_DEVICE_ORDER",
                                               "JOB_COMPLETION_INDEX"};
  return isAmong(name, kNames) || name.starts_with("ROTA_PORT_") || name.starts_with("ROTA_ENDED_");
}

std::map<std::string, Json> variablesOfLaunch(PodParts& parts) {
  const Launch& launch = parts.launch;
  std::map<std::string, Json> variables;
  if (parts.given.group) {
    variables["ROTA_NODE"]["valueFrom"]["fieldRef"]["fieldPath"] = "spec.nodeName";
  }
  for (const auto& [name, fact, suffix] : launch.nodeEnv) {
    const std::string value = fact == NodeFact::podFolder ? kPodFolder
                              : fact == NodeFact::uid     ? concat(parts.identity.uid)
                                                          : concat(parts.identity.gid);
    variables[name] = {{"value", withDollarsDoubled(value + suffix)}};
  }
  for (const auto& [name, value] : launch.env) {
    if (variables.contains(name) || name == kVisibleGpus) {
      continue;
    }
    if (value.empty() || isOpenVariable(name)) {
      variables[name] = {{"value", withDollarsDoubled(value)}};
      continue;
    }
    const std::string key = concat("env.", parts.secret.size());
    parts.secret[key] = value;
    variables[name]["valueFrom"]["secretKeyRef"] = {{"name", parts.name()}, {"key", key}};
  }
  return variables;
}

// NVIDIA's runtime gives a container the GPUs that this variable names, booked or not, and its
// images set it to "all". Where there are GPUs, the device plugin's value must stand.
void hideOthersGpus(Json& container, const std::string& gpuResource) {
  Json kept = Json::array();
  for (const Json& variable : fieldOf(container, "env")) {
    if (textOfField(variable, "name") != kVisibleGpus) {
      kept.push_back(variable);
    }
  }
  const Json& gpus = fieldOf(fieldOf(fieldOf(container, "resources"), "limits"), gpuResource);
  if (gpus.is_null() || amountOf(gpus) == 0) {
    kept.push_back({{"name", kVisibleGpus}, {"value", ""}});
  }
  container["env"] = std::move(kept);
}

}  // namespace

std::string withDollarsDoubled(const std::string& text) {
  std::string doubled;
  for (const char c : text) {
    doubled.append(c == '$' ? 2 : 1, c);
  }
  return doubled;
}

void chooseIdentity(PodParts& parts, std::optional<Identity> onMachine) {
  const KubernetesOptions& options = kubernetesOf(parts.job);
  const std::optional<Identity> owner = accountOfOwner(parts, onMachine);
  const auto chosen = options.runAsUser ? options.runAsUser : idInTemplate(parts, "runAsUser");
  if (!owner && !chosen) {
    throw CannotRun(concat("the owner \"", parts.launch.owner,
                           "\" has no uid; an admin can give one in the config file's "
                           "`kubernetes.accounts` or `kubernetes.defaultUid`"));
  }
  Identity& identity = parts.identity;
  identity = chosen && (!owner || owner->uid != *chosen) ? Identity{*chosen, *chosen} : *owner;
  identity.gid = idInTemplate(parts, "runAsGroup").value_or(identity.gid);

  const Json ids{{"runAsUser", identity.uid}, {"runAsGroup", identity.gid}};
  parts.main()["securityContext"].update(ids);
  for (const auto& [field, id] : ids.items()) {
    parts.spec()["securityContext"].emplace(field, id);
  }
  const KubernetesRules& rules = parts.given.rules;
  if (!hasLeave(rules, leave::kAnyUser) && !hasLeave(rules, kImageGroups)) {
    parts.spec()["securityContext"].emplace("supplementalGroupsPolicy", "Strict");
  }
  if (!options.sudo) {
    for (Json* container : parts.containers()) {
      forbidEscalation(*container);
    }
  }
}

void setProgram(PodParts& parts) {
  const Launch& launch = parts.launch;
  const Role& role = roleNamed(parts.job, launch.key.role);
  Json& main = parts.main();
  main.emplace("name", "main");
  main["image"] = role.image;
  // An attempt starts once, and its message never holds its output.
  for (const char* field : {"command", "args", "restartPolicy", "restartPolicyRules",
                            "terminationMessagePath", "terminationMessagePolicy"}) {
    main.erase(field);
  }
  if (launch.input == InputKind::terminal && !role.entrypoint && !launch.command.empty()) {
    main["command"] = kTerminalGate;
  }
  for (const std::string& word : launch.command) {
    main[role.entrypoint ? "args" : "command"].push_back(role.expand ? word
                                                                     : withDollarsDoubled(word));
  }
  if (!parts.job.directory.empty()) {
    main["workingDir"] = parts.job.directory;
  }
  if (launch.input != InputKind::none) {
    main["stdin"] = true;
    main["stdinOnce"] = launch.input == InputKind::pipe;
    main["tty"] = launch.input == InputKind::terminal;
  }
}

void setResources(PodParts& parts) {
  const std::string& gpuResource = parts.given.config.gpuResource;
  const Resources& booked = parts.launch.booking.resources;
  if (customCount(booked, gpuResource) > 0) {
    throw CannotRun(concat(gpuResource, " is the cluster's GPUs: ask for them as `gpu`"));
  }
  const Json requests = resourceListOf(shareOfMain(parts.pod, booked), gpuResource);
  const Json written = fieldOf(parts.main(), "resources");
  Json resources{{"requests", requests}, {"limits", requests}};
  for (const std::string name : {"cpu", "memory"}) {
    resources["limits"].erase(name);
    // What is booked for other containers says nothing of the main one's memory.
    setLimit(written, name, name == "memory" && parts.containers().size() == 1, resources);
  }
  for (const char* side : {"requests", "limits"}) {
    for (const auto& [name, amount] : fieldOf(written, side).items()) {
      if (isUnbooked(name)) {
        resources[side].emplace(name, amount);
      }
    }
  }
  if (written.contains("claims")) {
    resources["claims"] = written["claims"];
  }
  for (Json* container : parts.containers()) {
    renameGpus(*container, gpuResource);
  }
  parts.main()["resources"] = std::move(resources);
}

void setEnvironment(PodParts& parts) {
  const std::map<std::string, Json> variables = variablesOfLaunch(parts);
  Json env = Json::array();
  for (const auto& [name, source] : variables) {
    env.emplace_back(source)["name"] = name;
  }
  // The template's come last, so that they can refer to the others.
  for (const Json& variable : fieldOf(parts.main(), "env")) {
    if (!variables.contains(textOfField(variable, "name"))) {
      env.push_back(variable);
    }
  }
  parts.main()["env"] = std::move(env);
  for (Json* container : parts.containers()) {
    hideOthersGpus(*container, parts.given.config.gpuResource);
  }
}

}  // namespace rota::kube
