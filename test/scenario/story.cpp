#include "test/scenario/story.h"

#include "core/audit.h"
#include "core/describe.h"
#include "core/describe_cluster.h"
#include "core/explain.h"
#include "core/job.h"
#include "core/wording.h"
#include "test/scenario/views.h"

namespace rota::sim {
namespace {

const std::map<std::string, JobAction> kActions{{"kill", JobAction::kill},
                                                {"pause", JobAction::pause},
                                                {"resume", JobAction::resume},
                                                {"retry", JobAction::retry},
                                                {"priority", JobAction::setPriority},
                                                {"approve", JobAction::approve}};

const std::map<std::string, NodeAction> kNodeActions{
    {"drain", NodeAction::drain}, {"disable", NodeAction::disable}, {"enable", NodeAction::enable}};

Caller callerOf(Words& words, const std::string& usual = "ann") {
  const std::string user = words.option("as").value_or(usual);
  return {user, user == "root"};
}

Exit exitOf(const std::string& how) {
  constexpr int kCodeOfKill = 137;
  if (how == "sigkill") {
    return {.cause = ExitCause::signaled, .code = kCodeOfKill, .signal = "KILL"};
  }
  if (how == "oom") {
    return {.cause = ExitCause::outOfMemory, .code = kCodeOfKill};
  }
  return {.code = static_cast<std::int32_t>(numberOf(how))};
}

}  // namespace

Story::Story() {
  world_.start();
  world_.drain();
  world_.witnesses = {&narrator_};
}

std::string Story::play(const std::string& line) {
  Words words(line);
  const auto crash = words.option("crash");
  act(words.word(), words);
  words.requireAllTaken();
  if (crash == "before-sync" || crash == "after-sync") {
    world_.crash(crash == "after-sync" ? world_.log.unsyncedBatches() : 0);
  } else if (crash) {
    throw std::invalid_argument("a crash is before-sync or after-sync");
  }
  world_.drain();
  if (world_.isUp()) {
    audit(world_.state());
  }
  return narrator_.take() + std::exchange(answer_, {});
}

void Story::act(const std::string& verb, Words& words) {
  if (actAsMachine(verb, words) || actAsKubernetes(verb, words) || actOnController(verb, words)) {
    return;
  }
  if (!world_.isUp()) {
    throw std::invalid_argument("the controller is down");
  }
  if (!actAsAdmin(verb, words) && !actOnWorkers(verb, words) && !actAsUser(verb, words)) {
    answer(verb, words);
  }
}

bool Story::actAsUser(const std::string& verb, Words& words) {
  Request request{callerOf(words)};
  if (verb == "submit") {
    request.client = words.option("client").value_or("");
    const std::string key = words.option("key").value_or("");
    request.submit = {{{specFrom(words.word(), words.rest()), key}}, "/work"};
    world_.ask(request);
  } else if (kActions.contains(verb)) {
    request.control.action = kActions.at(verb);
    while (words.hasWord()) {
      request.control.jobs.push_back(numberOf(words.word()));
    }
    if (verb == "priority") {
      request.control.priority = numberOf(words.option("to").value());
    }
    world_.ask(request);
  } else if (verb == "update") {
    request.update = {static_cast<JobId>(numberOf(words.word())),
                      words.option("queue").value_or("")};
    if (const auto limit = words.option("time-limit")) {
      request.update->timeLimit = numberOf(*limit);
    }
    request.update->removeMinResources = words.option("min-resources") == "none";
    world_.ask(request);
  } else if (verb == "scale") {
    request.scale = {static_cast<JobId>(numberOf(words.word()))};
    for (const auto& [role, replicas] : words.rest()) {
      request.scale->roles.push_back({role, numberOf(replicas)});
    }
    world_.ask(request);
  } else if (verb == "add-endpoint") {
    request.endpoint = {static_cast<JobId>(numberOf(words.word())), endpointOf(words.word())};
    world_.ask(request);
  } else if (verb == "set-secret" || verb == "delete-secret") {
    request.secret = {{words.word(), {{"type", "s3"}}}, verb == "delete-secret"};
    world_.ask(request);
  } else if (verb == "lose-contact") {
    world_.loseContact({request.caller.user, words.word()});
  } else if (verb == "attach") {
    world_.attach({request.caller.user, words.word()});
  } else if (verb == "detach") {
    world_.detach({request.caller.user, words.word()});
  } else {
    return false;
  }
  return true;
}

bool Story::actOnWorkers(const std::string& verb, Words& words) {
  if (verb == "executor" || verb == "actor") {
    Request request{callerOf(words)};
    request.client = words.option("client").value_or("python");
    request.open = {specFrom(words.word(), words.rest()),
                    {.pool = {.command = {"work"}, .directory = "/work", .setupTimeout = kSecond},
                     .actor = verb == "actor" ? "object" : ""}};
    world_.attach({request.caller.user, request.client});
    world_.ask(request);
  } else if (verb == "close") {
    world_.ask({.caller = callerOf(words), .close = numberOf(words.word())});
  } else if (verb == "prestart") {
    Request request{callerOf(words)};
    request.prestart = {static_cast<JobId>(numberOf(words.word())), std::vector<std::string>()};
    while (words.hasWord()) {
      request.prestart->nodes->push_back(words.word());
    }
    world_.ask(request);
  } else if (verb == "want") {
    const JobId job = numberOf(words.word());
    world_.engine().staff({.wanted = {{job, static_cast<std::uint32_t>(numberOf(words.word()))}}});
  } else if (verb == "ready") {
    world_.engine().staff({.ready = {livePodNamed(words.word())}});
  } else if (verb == "release") {
    world_.engine().staff({.releases = {livePodNamed(words.word())}});
  } else {
    return false;
  }
  return true;
}

bool Story::actAsAdmin(const std::string& verb, Words& words) {
  if (kNodeActions.contains(verb)) {
    world_.ask({.caller = callerOf(words, "root"),
                .nodes = NodeRequest{kNodeActions.at(verb), {words.word()}}});
    return true;
  }
  if (verb == "queue" || verb == "remove-queue") {
    const std::string name = words.word();
    std::erase_if(config_.queues, [&](const QueueConfig& queue) { return queue.name == name; });
    if (verb == "queue") {
      config_.queues.push_back({name, rulesFrom(words)});
    }
  } else if (verb == "configure") {
    setSettings(config_, words);
  } else {
    return false;
  }
  world_.configure(config_);
  return true;
}

bool Story::actAsMachine(const std::string& verb, Words& words) {
  if (verb == "add-node") {
    addNode(words);
  } else if (verb == "exit") {
    const auto [node, key] = process(words.word());
    node.end(key, exitOf(words.word()));
  } else if (verb == "kill-supervisor") {
    const auto [node, key] = process(words.word());
    node.killSupervisor(key);
    world_.wait(kSecond);
  } else if (verb == "wipe") {
    const auto [node, key] = process(words.word());
    node.wipe(key);
  } else if (verb == "silent" || verb == "writes") {
    const auto [node, key] = process(words.word());
    node.setSilent(key, verb == "silent");
  } else if (verb == "closes" || verb == "listens") {
    const auto [node, key] = process(words.word());
    node.setAccepting(key, verb == "listens");
  } else if (verb == "sick" || verb == "cured") {
    world_.nodes.at(words.word()).setSick(verb == "sick");
  } else if (verb == "slow" || verb == "quick") {
    world_.nodes.at(words.word()).setSlow(verb == "slow");
  } else if (verb == "reboot") {
    SimNode& node = world_.nodes.at(words.word());
    node.reboot(/*keepsExits=*/true);
    node.heal();
  } else if (verb == "cut") {
    world_.cut(world_.nodes.at(words.word()));
  } else if (verb == "heal") {
    world_.heal(world_.nodes.at(words.word()));
  } else if (verb == "wait") {
    world_.wait(numberOf(words.word()));
  } else if (verb == "step-wall-clock") {
    world_.clock.stepWall(numberOf(words.word()));
    if (world_.isUp()) {
      world_.engine().wake();  // An early alarm is allowed, and would show a deadline that moved.
    }
  } else {
    return false;
  }
  return true;
}

bool Story::actAsKubernetes(const std::string& verb, Words& words) {
  if (verb == "bind") {
    const auto [pending, key] = process(words.word());
    pending.bind(key, world_.nodes.at(words.word()));
  } else if (verb == "delete-pod" || verb == "outrace") {
    const auto [node, key] = process(words.word());
    node.disrupt(key, verb == "outrace" ? ExitCause::outraced : ExitCause::disrupted);
  } else if (verb == "others") {
    SimNode& node = world_.nodes.at(words.word());
    node.setHeldByOthers(numberOf(words.option("cpus").value()) * kWhole);
  } else if (verb == "cordon" || verb == "uncordon") {
    world_.nodes.at(words.word()).setCordoned(verb == "cordon");
  } else {
    return false;
  }
  return true;
}

bool Story::actOnController(const std::string& verb, Words& words) {
  if (verb == "crash" || verb == "restart") {
    if (world_.isUp()) {
      world_.crash(0);
    }
    if (verb == "restart") {
      world_.start();
    }
  } else if (verb == "backup") {
    backup_ = world_.log;
  } else if (verb == "restore") {
    world_.restore(backup_.value(), {});
  } else if (verb == "disk") {
    world_.log.full = words.word() == "full";
  } else {
    return false;
  }
  return true;
}

void Story::answer(const std::string& verb, Words& words) {
  const Engine& engine = world_.engine();
  if (verb == "nodes") {
    for (const NodeStatus& node : nodesOf(engine.state())) {
      answer_ += textOf(node);
    }
    return;
  }
  if (verb == "demand" || verb == "queues") {
    answer_ = verb == "demand"
                  ? textOf(demandOf(engine.state()))
                  : textOf(queuesOf(engine.state()), usageOf(engine.state(), engine.wallClock()));
    return;
  }
  if (verb != "show" && verb != "why") {
    throw std::invalid_argument("unknown: " + verb);
  }
  const FoundJob job = engine.find(numberOf(words.word()));
  if (!job) {
    throw std::invalid_argument("there is no such job");
  }
  if (verb == "show") {
    answer_ = textOf(statusOf(engine.state(), *job));
    return;
  }
  std::optional<Gang> gang;
  if (const auto task = words.option("task")) {
    const Gang* current = findGang(*job, numberOf(*task));
    gang = current == nullptr ? engine.archive().task(job->id, numberOf(*task)).value() : *current;
  }
  answer_ = textOf(explain(engine.state(), *job, gang ? &*gang : nullptr, engine.logClock()),
                   engine.wallClock());
}

void Story::addNode(Words& words) {
  const std::string type = words.option("gpu-type").value_or("");
  const auto rack = words.option("rack");
  const auto onlyFor = words.option("only-for");
  const auto folder = words.option("folder");
  const bool ofKubernetes = words.option("kubernetes") == "true";
  const auto taint = words.option("taint");
  Resources size;
  for (const Variable& option : words.rest()) {
    setAmount(size, option);
  }
  NodeInfo info = machine(words.word(), size, std::vector(size.gpu / kWhole, type));
  info.onlyFor = onlyFor.value_or("");
  if (rack) {
    info.labels = {{"rack", *rack}};
  }
  if (ofKubernetes) {
    info = asKubernetesNode(info);
    if (taint) {
      info.kubernetes->taints = {{*taint, "", "NoSchedule"}};
    }
  }
  world_.addNode(info).hostPaths = {folder.value_or("/")};
}

std::pair<SimNode&, AttemptKey> Story::process(const std::string& name) {
  for (auto& [nodeName, node] : world_.nodes) {
    for (const auto& [key, running] : node.processes()) {
      if (nameOf(key) == name) {
        return {node, key};
      }
    }
  }
  throw std::invalid_argument(name + " is not running");
}

AttemptKey Story::livePodNamed(const std::string& name) const {
  for (const auto& [nodeName, node] : world_.nodes) {
    for (const AttemptKey& key : world_.state().index.capacity.room(nodeName).attempts) {
      if (nameOf(key) == name) {
        return key;
      }
    }
  }
  throw std::invalid_argument(name + " is not placed");
}

}  // namespace rota::sim
