// The engine's commands that come from people. engine.cpp has the rest.

#include "core/engine.h"
#include "core/intake.h"

namespace rota {

std::vector<JobResult> Engine::submit(const Caller& caller, SubmitRequest request,
                                      const std::string& client) {
  const Inheritance inheritance = inheritanceOf(caller, request.inherited);
  return submit(caller, std::move(request), inheritance, client);
}

std::vector<JobResult> Engine::submit(const Caller& caller, SubmitRequest request,
                                      const Inheritance& inheritance, const std::string& client) {
  return ask([&](Transaction& txn) {
    return Intake(txn, log_, archive_, caller)
        .submit(std::move(request), inheritance, client, frameworks_, findLeave_);
  });
}

std::vector<JobResult> Engine::control(const Caller& caller, const ControlRequest& request) {
  std::vector<JobResult> results =
      ask([&](Transaction& txn) { return Intake(txn, log_, archive_, caller).control(request); });
  // The log has no owner for an unknown pod, and may have no job to kill.
  if (request.action == JobAction::kill && caller.admin) {
    for (JobResult& result : results) {
      stopUnknownPods([&result](const UnknownPod& pod) {
        if (pod.key.job == result.id) {
          result.refusal.reset();
        }
        return pod.key.job == result.id;
      });
    }
  }
  return results;
}

std::optional<Refusal> Engine::update(const Caller& caller, const UpdateRequest& request) {
  return ask([&](Transaction& txn) { return Intake(txn, log_, archive_, caller).update(request); });
}

std::optional<Refusal> Engine::scale(const Caller& caller, const ScaleRequest& request) {
  return ask([&](Transaction& txn) {
    return Intake(txn, log_, archive_, caller).scale(request, frameworks_);
  });
}

std::optional<Refusal> Engine::addEndpoint(const Caller& caller, const EndpointRequest& request) {
  return ask(
      [&](Transaction& txn) { return Intake(txn, log_, archive_, caller).addEndpoint(request); });
}

std::optional<Refusal> Engine::changeSecret(const Caller& caller, SecretRequest request) {
  return ask([&](Transaction& txn) {
    return Intake(txn, log_, archive_, caller).changeSecret(std::move(request));
  });
}

std::optional<JobKeys> Engine::keysOf(JobId job) const {
  return state_.jobs.find(job) == nullptr ? std::nullopt : dispatcher_.keysOf(job);
}

std::optional<Refusal> Engine::controlNodes(const Caller& caller, const NodeRequest& request) {
  return ask([&](Transaction& txn) { return decideControlNodes(txn, caller, request); });
}

void Engine::configure(const Config& config) {
  run([&](Transaction& txn) { configure(txn, config); });
  afterSync([this] { dispatcher_.survey(); });
}

void Engine::configure(Transaction& txn, const Config& config) {
  std::vector<Queue> queues;
  for (const auto& [name, rules, environment] : config.queues) {
    Queue& queue = queues.emplace_back(Queue{name, rules});
    if (environment != QueueEnvironment()) {
      std::string content = environment.pack();
      queue.environmentSecret = log_.secretReference("", content);
      dispatcher_.remember(queue.environmentSecret, environment);
      txn.store(Secret{queue.environmentSecret, std::move(content)});
    }
  }
  decideConfigure(txn, config, queues);
}

std::optional<Refusal> Engine::storeInsight(const Caller& caller, JobId job, std::string document) {
  return ask([&](Transaction& txn) {
    return Intake(txn, log_, archive_, caller).storeInsight(job, std::move(document));
  });
}

std::optional<std::string> Engine::insight(JobId job) const {
  return log_.secret(insightReference(job));
}

void Engine::createAuthority(std::string content) {
  run([&](Transaction& txn) {
    if (lacksAuthority()) {
      const std::string reference = log_.secretReference("", content);
      txn.emit({}, AuthorityCreated{reference});
      txn.store(Secret{reference, std::move(content)});
    }
  });
}

std::optional<std::string> Engine::authority() const {
  const std::string& reference = state_.cluster.authoritySecret;
  return lacksAuthority() ? std::nullopt : log_.secret(reference);
}

bool Engine::lacksAuthority() const {
  const std::string& reference = state_.cluster.authoritySecret;
  return reference.empty() || log_.secret(reference) == "";
}

std::optional<Refusal> Engine::issueCredential(const Caller& caller, const Credential& credential) {
  return ask([&](Transaction& txn) { return decideIssue(txn, caller, credential); });
}

Revocation Engine::revokeCredentials(const Caller& caller, const RevokeRequest& request) {
  return ask([&](Transaction& txn) { return decideRevoke(txn, caller, request); });
}

void Engine::attach(const ClientId& client) { attendance_.arrive(client); }

void Engine::detach(const ClientId& client) {
  if (attendance_.leave(client)) {
    run([&](Transaction& txn) { decideClientGone(txn, client); });
  }
}

void Engine::loseContact(const ClientId& client) {
  if (attendance_.leave(client)) {
    attendance_.expectBack(client, logClock());
    setAlarm();
  }
}

}  // namespace rota
