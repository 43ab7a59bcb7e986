#include "core/intake.h"

#include <algorithm>

#include "core/checking.h"
#include "core/data_spec.h"
#include "core/decide_endpoints.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/mounts.h"
#include "core/spec.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

constexpr std::size_t kMaxRequestKey = 256;

Refusal invalid(const SpecProblem& problem) { return {RefusalKind::invalid, textOf(problem)}; }

Refusal noSuchSecret(const std::string& name) {
  return {RefusalKind::notFound, concat("there is no secret \"", name, "\""),
          concat("`rota secret list` shows yours, and `rota secret set ", name, "` stores one.")};
}

Refusal diskFull() {
  return {RefusalKind::unavailable,
          "the controller's disk is nearly full, so it takes no new work; running jobs go on",
          "Free some space on the disk of its home directory, and try again."};
}

/// In place of whatever the client has put there.
std::optional<SpecProblem> noteLeave(JobSpec& spec, const LeaveFinder& findLeave) {
  return checking::firstProblem([&] {
    std::vector<std::string> words = hasImage(spec) ? findLeave(spec) : std::vector<std::string>();
    if (words != kubernetesOf(spec).leave) {
      spec.kubernetes.edit().leave = std::move(words);
    }
  });
}

/// Moves all that is never logged out of the spec.
GivenEnvironment takeEnvironment(JobSpec& spec) {
  GivenEnvironment given{std::exchange(spec.env, {}), {}, std::exchange(spec.secrets, {})};
  for (Role& role : spec.roles) {
    if (!role.env.empty() || !role.podTemplate.empty()) {
      given.roles.push_back(
          {role.name, std::exchange(role.env, {}), std::exchange(role.podTemplate, {})});
    }
  }
  return given;
}

std::string directoryOf(const JobSpec& spec, const std::string& submitters) {
  if (spec.directory.empty()) {
    return submitters;
  }
  return spec.directory.starts_with('/')
             ? spec.directory
             : concat(submitters, submitters.ends_with('/') ? "" : "/", spec.directory);
}

}  // namespace

Inheritance Inheritance::of(const Log& log, const std::string& user, const Inherited& inherited) {
  if (const auto problem = check(inherited)) {
    return {.refusal = invalid(*problem)};
  }
  std::string content = inherited.pack();
  return {{log.secretReference(user, content), std::move(content)}};
}

std::optional<Refusal> Intake::refuseOrigin(const std::string& directory,
                                            const Inheritance& inheritance) {
  if (!directory.starts_with('/') || directory.size() > checking::kMaxPath ||
      directory.find('\0') != std::string::npos) {
    return invalid({{"the submitter's directory"}, "must be an absolute path"});
  }
  return inheritance.refusal;
}

std::vector<JobResult> Intake::submit(SubmitRequest request, const Inheritance& inheritance,
                                      const std::string& client, const Frameworks& frameworks,
                                      const LeaveFinder& findLeave) {
  if (const auto refusal = refuseOrigin(request.directory, inheritance)) {
    return {request.jobs.size(), JobResult{0, refusal}};
  }
  const Secret nothing;
  std::vector<JobResult> results;
  results.reserve(request.jobs.size());
  for (JobToSubmit& job : request.jobs) {
    auto problem = resolve(job.spec, frameworks);
    problem = problem ? problem : noteLeave(job.spec, findLeave);
    if (problem) {
      results.push_back({0, invalid(*problem)});
      continue;
    }
    const bool onHost = !hasImage(job.spec);
    results.push_back(submitOne(std::move(job), request.directory,
                                onHost ? inheritance.secret : nothing, client));
  }
  return results;
}

JobResult Intake::submitOne(JobToSubmit job, const std::string& directory, const Secret& inherited,
                            const std::string& client, Shared<Pool> pool, Shared<Calls> calls) {
  if (job.requestKey.size() > kMaxRequestKey) {
    return {0, invalid({{"the request key"}, concat("is longer than ", kMaxRequestKey, " bytes")})};
  }
  const GivenEnvironment environment = takeEnvironment(job.spec);
  const Secret given = environment == GivenEnvironment() ? Secret() : secretOf(environment.pack());
  Submission submission{.owner = caller_.user,
                        .directory = directoryOf(job.spec, directory),
                        .requestKey = job.requestKey,
                        .inheritedSecret = inherited.reference,
                        .givenSecret = given.reference,
                        .pool = std::move(pool),
                        .calls = std::move(calls)};
  submission.spec = std::move(job.spec);

  if (!job.requestKey.empty()) {
    if (const auto earlier = archive_.jobOfRequest(caller_.user, job.requestKey)) {
      return resubmit(*earlier, submission, environment);
    }
  }
  if (!log_.hasRoom()) {
    return {0, diskFull()};
  }
  if (auto refusal = refuseMissingSecrets(submission.spec, environment)) {
    return {0, std::move(refusal)};
  }
  const Dependencies dependencies = dependenciesOf(submission.spec);
  JobResult result = decideSubmit(txn_, caller_, std::move(submission), client, dependencies);
  if (!result.refusal) {
    store(inherited);
    store(given);
    if (!job.requestKey.empty()) {
      RequestKey key{caller_.user, std::move(job.requestKey), result.id};
      archive_.add(txn_.state().cluster.position, key);
      txn_.store(std::move(key));
    }
  }
  return result;
}

JobResult Intake::resubmit(JobId id, const Submission& submission,
                           const GivenEnvironment& given) const {
  const FoundJob earlier(txn_.state(), archive_, id);
  if (!earlier) {
    return {id};
  }
  const Submission& first = earlier->original ? *earlier->original : *earlier->submission;
  if (first.spec != submission.spec || !isSame(first.givenSecret, submission.givenSecret, given)) {
    return {0, Refusal{RefusalKind::wrongState,
                       concat("that request key belongs to job ", id, ", which is a different job"),
                       "Use a new key for a new job."}};
  }
  return {id};
}

bool Intake::isSame(const std::string& stored, const std::string& reference,
                    const GivenEnvironment& given) const {
  if (stored == reference) {
    return true;
  }
  // An earlier version packed the same record into other bytes, and so under another reference.
  const auto content = stored.empty() ? std::nullopt : log_.secret(stored);
  return content && GivenEnvironment::unpack(*content) == given;
}

std::vector<JobResult> Intake::control(const ControlRequest& request) {
  std::vector<JobResult> results;
  results.reserve(request.jobs.size());
  for (const JobId id : request.jobs) {
    results.push_back({id, controlOne(id, request)});
  }
  return results;
}

std::optional<Refusal> Intake::controlOne(JobId id, const ControlRequest& request) {
  const FoundJob job(txn_.state(), archive_, id);
  if (!job) {
    return noSuchJob(id);
  }
  if (request.action != JobAction::retry) {
    return decideControl(txn_, caller_, *job, request);
  }
  return log_.hasRoom() ? decideRetry(txn_, caller_, *job, dependenciesOf(specOf(*job)))
                        : diskFull();
}

std::optional<Refusal> Intake::update(const UpdateRequest& request) {
  const FoundJob job(txn_.state(), archive_, request.job);
  return job ? decideUpdate(txn_, caller_, *job, request) : noSuchJob(request.job);
}

std::string insightReference(JobId job) { return concat("insight-", job); }

std::optional<Refusal> Intake::storeInsight(JobId id, std::string document) {
  const FoundJob job(txn_.state(), archive_, id);
  if (auto refusal = job ? refuseStranger(caller_, *job, "set its insight") : noSuchJob(id)) {
    return refusal;
  }
  if (document.size() > kMaxInsight) {
    return Refusal{RefusalKind::invalid, concat("the insight is ", document.size(),
                                                " bytes long, and the limit is 256Ki")};
  }
  if (!log_.hasRoom()) {
    return diskFull();
  }
  txn_.emit(id, InsightStored{caller_.user, static_cast<std::uint32_t>(document.size())});
  txn_.store(Secret{insightReference(id), std::move(document), true});
  return std::nullopt;
}

std::optional<Refusal> Intake::scale(const ScaleRequest& request, const Frameworks& frameworks) {
  const FoundJob job(txn_.state(), archive_, request.job);
  return job ? decideScale(txn_, caller_, *job, request, frameworks) : noSuchJob(request.job);
}

std::optional<Refusal> Intake::addEndpoint(const EndpointRequest& request) {
  const FoundJob job(txn_.state(), archive_, request.job);
  if (auto refusal = job ? refuseOnDemand(*job, "given an endpoint") : noSuchJob(request.job)) {
    return refusal;
  }
  return decideAddEndpoint(txn_, caller_, *job, request.endpoint);
}

std::optional<Refusal> Intake::changeSecret(SecretRequest request) {
  constexpr std::ptrdiff_t kMaxSecrets = 1000;
  if (auto refusal =
          request.shared ? refuseUser(caller_, "change a shared secret") : std::nullopt) {
    return refusal;
  }
  StoreSecret& secret = request.secret;
  if (const auto problem = checking::firstProblem([&] {
        checkSecretName(secret.name, {"secret"});
        if (!request.remove) {
          resolveSecret(secret, {"secret", secret.name});
        }
      })) {
    return invalid(*problem);
  }
  const std::string owner = request.shared ? "" : caller_.user;
  const std::string reference = storeSecretReference(owner, secret.name);
  const auto& secrets = txn_.state().cluster.secrets;
  if (request.remove) {
    if (!secrets.contains(reference)) {
      return noSuchSecret(secret.name);
    }
    txn_.emit({}, SecretDeleted{owner, secret.name, caller_.user});
    txn_.store(Secret{reference, "", true});
    return std::nullopt;
  }
  if (!log_.hasRoom()) {
    return diskFull();
  }
  if (!secrets.contains(reference) && std::ranges::count_if(secrets, [&](const auto& entry) {
                                        return entry.second.owner == owner;
                                      }) >= kMaxSecrets) {
    return Refusal{RefusalKind::invalid, concat("a user has at most ", kMaxSecrets, " secrets")};
  }
  txn_.emit({}, SecretStored{owner, secret.name, caller_.user});
  txn_.store(Secret{reference, secret.pack(), true});
  return std::nullopt;
}

std::optional<Refusal> Intake::refuseMissingSecrets(const JobSpec& spec,
                                                    const GivenEnvironment& given) const {
  for (const std::string& name : secretsNamedBy(spec)) {
    if (std::ranges::count(given.secrets, name, &StoreSecret::name) == 0 &&
        !txn_.state().cluster.secrets.contains(storeSecretReference(caller_.user, name))) {
      return noSuchSecret(name);
    }
  }
  return std::nullopt;
}

Secret Intake::secretOf(std::string content) const {
  return {log_.secretReference(caller_.user, content), std::move(content)};
}

void Intake::store(const Secret& secret) {
  if (!secret.reference.empty() && storedSecrets_.insert(secret.reference).second) {
    txn_.store(secret);
  }
}

Dependencies Intake::dependenciesOf(const JobSpec& spec) const {
  Dependencies dependencies;
  for (const JobId id : spec.after) {
    if (const FoundJob job{txn_.state(), archive_, id}) {
      dependencies[id] = job->state;
    }
  }
  return dependencies;
}

}  // namespace rota
