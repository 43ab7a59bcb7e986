#include "plugins/kubernetes/pods/pod_view.h"

#include <algorithm>

#include "plugins/kubernetes/nodes/node_facts.h"
#include "plugins/kubernetes/objects/labels.h"
#include "plugins/local/common/posix.h"

namespace rota::kube {
namespace {

std::optional<ContainerEnd> endOfContainer(JsonView status, JsonView containers) {
  const JsonView ended = status["state"]["terminated"];
  if (!ended) {
    return std::nullopt;
  }
  const std::string& name = status["name"].text();
  // Rota's own helpers print nothing but their errors, and no template may use their names.
  const bool mayBeOutput = !name.starts_with("rota-") &&
                           containers.itemWith("name", name)["terminationMessagePolicy"].text() ==
                               "FallbackToLogsOnError" &&
                           ended["startedAt"].time();
  return ContainerEnd{name, static_cast<std::int32_t>(ended["exitCode"].number().value_or(0)),
                      ended["reason"].text(), mayBeOutput ? "" : ended["message"].text(),
                      ended["finishedAt"].time()};
}

void readContainerWait(JsonView status, PodView& view) {
  const JsonView waiting = status["state"]["waiting"];
  const std::string& reason = waiting["reason"].text();
  if (reason == "ContainerCreating" || reason == "PodInitializing") {
    view.creating = true;
  } else if (!reason.empty() && view.wait.reason.empty()) {
    view.wait = {reason == "ErrImagePull" ? kPullFailure : reason, waiting["message"].text()};
  }
}

void readContainers(JsonView spec, JsonView status, PodView& view) {
  bool initRuns = false;
  for (const JsonView& init : status["initContainerStatuses"].items()) {
    readContainerWait(init, view);
    initRuns = initRuns || init["state"]["running"];
    auto end = endOfContainer(init, spec["initContainers"]);
    if (end && end->code != 0 && !view.failedInit) {
      view.failedInit = std::move(end);
    }
  }
  for (const JsonView& each : status["containerStatuses"].items()) {
    const JsonView state = each["state"];
    if (each["name"].text() != view.container) {
      view.othersRun = view.othersRun || !state["terminated"];
      continue;
    }
    readContainerWait(each, view);
    view.startedAt = state[state["running"] ? "running" : "terminated"]["startedAt"].time();
    view.end = endOfContainer(each, spec["containers"]);
  }
  view.creating = view.creating && !initRuns;
}

void readConditions(JsonView conditions, PodView& view) {
  const JsonView scheduled = conditions.itemWith("type", "PodScheduled");
  if (view.node.empty() && scheduled["status"].text() == "False") {
    view.wait = {scheduled["reason"].text(), scheduled["message"].text()};
  }
  // The second is Kueue's.
  for (const char* type : {"DisruptionTarget", "TerminationTarget"}) {
    const JsonView target = conditions.itemWith("type", type);
    if (target["status"].text() == "True") {
      view.disruption = target["reason"].text();
      view.disruptionMessage = target["message"].text();
    }
  }
}

void readDeletion(JsonView metadata, JsonView status, PodView& view) {
  const auto due = metadata["deletionTimestamp"].time();
  if (!due) {
    return;
  }
  const std::int64_t grace = metadata["deletionGracePeriodSeconds"].number().value_or(0);
  view.deletedAt = *due - grace * kSecond;
  view.forced = grace == 0;
  // A deletion raises the generation, and a kubelet reports no more on a pod that is over.
  const auto observed = status["observedGeneration"].number();
  view.overBeforeDeletion = view.over && observed && observed < metadata["generation"].number();
}

}  // namespace

PodView readPodView(JsonView pod, const std::string& main) {
  const JsonView metadata = pod["metadata"];
  const JsonView annotations = metadata["annotations"];
  const JsonView spec = pod["spec"];
  const JsonView status = pod["status"];
  const std::string& container = main.empty() ? annotations[kContainerAnnotation].text() : main;
  PodView view{.uid = metadata["uid"].text(),
               .node = spec["nodeName"].text(),
               .ip = status["podIP"].text(),
               .container = container,
               .memoryLimit = amountIn(
                   spec["containers"].itemWith("name", container)["resources"]["limits"]["memory"]),
               .grace = spec["terminationGracePeriodSeconds"].number().value_or(0) * kSecond,
               .timeLimit = local::leadingNumber(annotations[kTimeLimitAnnotation].text()),
               .stallLimit = local::leadingNumber(annotations[kStallLimitAnnotation].text()),
               .held = std::ranges::any_of(metadata["finalizers"].items(),
                                           [](JsonView name) { return name.text() == kFinalizer; }),
               .member = bool(metadata["labels"][kMemberLabel]),
               .nominated = !status["nominatedNodeName"].text().empty(),
               .over = isOver(pod),
               .reason = status["reason"].text(),
               .message = status["message"].text()};
  for (const Reason reason : kAllReasons) {
    if (reason != Reason::none && nameOf(reason) == annotations[kStopAnnotation].text()) {
      view.stop = reason;
    }
  }
  readContainers(spec, status, view);
  readConditions(status["conditions"], view);
  readDeletion(metadata, status, view);
  return view;
}

bool isOver(JsonView pod) {
  const std::string& phase = pod["status"]["phase"].text();
  return phase == "Succeeded" || phase == "Failed";
}

bool isOfHome(JsonView object, const std::string& home) {
  return object["metadata"]["labels"][kHomeLabel].text() == home;
}

std::optional<AttemptKey> attemptOfObject(JsonView object) {
  const auto parts =
      local::split(object["metadata"]["annotations"][kAttemptAnnotation].text(), '.');
  constexpr std::size_t kParts = 6;
  constexpr std::string_view kOfRole =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
  if (parts.size() != kParts || parts[3].find_first_not_of(kOfRole) != std::string_view::npos) {
    return std::nullopt;
  }
  const auto number = [&parts](std::size_t part) {
    return static_cast<std::uint32_t>(local::leadingNumber(parts[part]).value_or(0));
  };
  return AttemptKey{.epoch = number(0),
                    .job = static_cast<JobId>(local::leadingNumber(parts[1]).value_or(0)),
                    .task = number(2),
                    .role = std::string(parts[3]),
                    .index = number(4),
                    .attempt = number(5)};
}

}  // namespace rota::kube
