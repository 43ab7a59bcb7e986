#include "test/e2e/harness/saboteur.h"

#include <csignal>

namespace rota::e2e {

Saboteur::Saboteur(Site& site, Words controllerFlags)
    : site_(site), controllerFlags_(std::move(controllerFlags)) {
  // Now, since it asks the controller.
  for (const auto& [node, agent] : site.agents) {
    agents_.emplace(node, site.agentInvocation(node));
  }
}

Child& Saboteur::processOf(const std::string& daemon) const {
  return daemon == kController ? *site_.controller : *site_.agents.at(daemon);
}

void Saboteur::strike(const std::string& daemon, int signal, Millis outage) {
  tend(daemon);
  processOf(daemon).signal(signal);
  outages_.emplace(daemon, Outage{signal, std::chrono::steady_clock::now() + outage});
}

void Saboteur::waitFor(const std::string& what, const std::function<bool()>& condition) {
  until(what, [&] {
    tend(kController);
    for (const auto& [node, invocation] : agents_) {
      tend(node);
    }
    return condition();
  });
}

void Saboteur::tend(const std::string& daemon) {
  Child& process = processOf(daemon);
  const auto outage = outages_.find(daemon);
  const int signal = outage == outages_.end() ? 0 : outage->second.signal;
  const bool isDue = signal != 0 && std::chrono::steady_clock::now() >= outage->second.end;
  if (!process.hasEnded()) {
    if (isDue && signal == SIGSTOP) {
      process.signal(SIGCONT);
      outages_.erase(outage);
    }
    return;
  }
  if (signal != 0 && !isDue) {
    return;
  }
  // SIGTERM ends a daemon cleanly, unless it comes before the handler does.
  const Result end = process.finish();
  const bool isClean = signal == SIGTERM && end.code == 0;
  if (end.code != 128 + signal && !isClean) {
    throw std::runtime_error(concat(daemon == kController ? "the controller" : daemon,
                                    " exited with ", end.code, " after signal ", signal, ":\n",
                                    end.err));
  }
  outages_.erase(daemon);
  if (daemon == kController) {
    site_.spawnController(controllerFlags_);
  } else {
    site_.agents.at(daemon) = std::make_unique<Child>(agents_.at(daemon));
  }
}

}  // namespace rota::e2e
