#include "plugins/frameworks/preparing.h"

#include <algorithm>

#include "core/wording.h"
#include "plugins/frameworks/shaping.h"

namespace rota::frameworks {
namespace {

constexpr std::string_view kFindProgram = R"sh(folder=${0%/bin/*}
program=${1:?usage: rota-launch PROGRAM [ARGUMENT...]}
shift
case $program in
  */*) ;;
  *) program=$(IFS=:; set -f
       for place in $PATH; do
         [ "$place" = "$folder/bin" ] || [ ! -x "$place/$program" ] ||
           { printf %s "$place/$program"; exit; }
       done
       printf 'rota: cannot run "%s": it is not on the PATH\n' "$program" >&2
       exit 127) || exit ;;
esac
)sh";

bool isLoopback(const PlacedPod& pod) {
  return pod.address == "localhost" || pod.address == "::1" || pod.address.starts_with("127.");
}

}  // namespace

Pods podsOf(const PlacedJob& job, const std::vector<std::string>& roles) {
  Pods pods;
  for (const PlacedPod& pod : job.pods) {
    if (std::ranges::count(roles, pod.role.name) != 0) {
      pods.push_back(&pod);
    }
  }
  return pods;
}

bool shareHost(const PlacedPod& one, const PlacedPod& other) {
  return one.address == other.address || (isLoopback(one) && isLoopback(other));
}

bool isOnLoopback(const PlacedJob& job) { return std::ranges::all_of(job.pods, isLoopback); }

void dropInherited(PodSetup& pod, std::string_view prefix) {
  std::erase_if(pod.env, [&](const auto& variable) {
    return variable.first.starts_with(prefix) && !pod.given.contains(variable.first);
  });
}

void pointAt(PodSetup& pod, const std::string& variable, const std::string& name) {
  if (!pod.given.contains(variable)) {
    pod.nodeEnv.push_back({variable, NodeFact::podFolder, "/" + name});
  }
}

std::string ignoreWarning(const PlacedJob& job) {
  const auto& warning = job.spec.timeWarning;
  return warning && warning->signal != job.spec.stop.signal
             ? concat("trap '' ", warning->signal, "\n")
             : "";
}

void shieldIfIdle(const PlacedJob& job, PodSetup& pod) {
  if (const std::string trap = ignoreWarning(job); !trap.empty() && pod.command == idleCommand()) {
    pod.command = {"/bin/sh", "-c", concat(trap, "exec ", joined(pod.command, " "))};
  }
}

std::string shellWord(const std::string& text) {
  if (checking::isWord(text, "-_./:,@+")) {
    return text;
  }
  std::string word = "'";
  for (const char letter : text) {
    word += letter == '\'' ? "'\\''" : std::string(1, letter);
  }
  return word + "'";
}

void addScript(PodSetup& pod, const std::string& name, const std::string& body) {
  pod.files.push_back({"bin/" + name, "#!/bin/sh\n" + body, true});
}

void wrapPrograms(PodSetup& pod, const std::vector<std::string>& names, const std::string& body) {
  addScript(pod, "rota-launch", concat(kFindProgram, body));
  for (const std::string& name : names) {
    addScript(pod, name, concat(R"(exec "${0%/*}/rota-launch" )", name, " \"$@\"\n"));
    if (!pod.command.empty() && pod.command.front().ends_with("/" + name)) {
      pod.command.insert(pod.command.begin(), "rota-launch");
    }
  }
}

}  // namespace rota::frameworks
