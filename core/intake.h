#pragma once

#include "core/archive.h"
#include "core/decide.h"
#include "core/framework.h"
#include "core/leave.h"

namespace rota {

/// The most jobs in one request.
inline constexpr std::size_t kMaxBatch = 10'000;

inline constexpr std::size_t kMaxInsight = std::size_t{256} * 1024;

/// Where a job's insight is among the secrets.
std::string insightReference(JobId job);

struct PoolCredential {
  std::string serial;
  std::string bundle;
};

/// What one user's jobs inherit, checked and packed once for any number of requests.
struct Inheritance {
  static Inheritance of(const Log& log, const std::string& user, const Inherited& inherited);

  Secret secret{};
  std::optional<Refusal> refusal{};
};

/// Turns one user's request into commands: checks it, parts its secrets from what is logged, and
/// looks up what the decisions need from storage.
class Intake {
 public:
  Intake(Transaction& txn, Log& log, Archive& archive, const Caller& caller)
      : txn_(txn), log_(log), archive_(archive), caller_(caller) {}

  /// `inheritance` stands for the request's own. `client` is empty unless the jobs are attached.
  std::vector<JobResult> submit(SubmitRequest request, const Inheritance& inheritance,
                                const std::string& client, const Frameworks& frameworks,
                                const LeaveFinder& findLeave);
  std::vector<JobResult> control(const ControlRequest& request);
  std::optional<Refusal> update(const UpdateRequest& request);
  std::optional<Refusal> storeInsight(JobId id, std::string document);
  std::optional<Refusal> scale(const ScaleRequest& request, const Frameworks& frameworks);
  std::optional<Refusal> addEndpoint(const EndpointRequest& request);
  std::optional<Refusal> changeSecret(SecretRequest request);

  /// Of `asked`, only the name, queue, priority, choice of nodes and first role's size count.
  /// `credential` is for the workers of a new pool.
  JobResult openCalls(const JobSpec& asked, const CallsRequest& request, const std::string& client,
                      const PoolCredential& credential);

 private:
  JobResult submitOne(JobToSubmit job, const std::string& directory, const Secret& inherited,
                      const std::string& client, Shared<Pool> pool = {}, Shared<Calls> calls = {});
  JobResult openPool(const std::string& queue, const PoolRequest& request, const Secret& inherited,
                     const PoolCredential& credential);
  static std::optional<Refusal> refuseOrigin(const std::string& directory,
                                             const Inheritance& inheritance);
  JobResult resubmit(JobId id, const Submission& submission, const GivenEnvironment& given) const;
  bool isSame(const std::string& stored, const std::string& reference,
              const GivenEnvironment& given) const;
  std::optional<Refusal> controlOne(JobId id, const ControlRequest& request);
  std::optional<Refusal> refuseMissingSecrets(const JobSpec& spec,
                                              const GivenEnvironment& given) const;
  Secret secretOf(std::string content) const;
  void store(const Secret& secret);
  Dependencies dependenciesOf(const JobSpec& spec) const;

  Transaction& txn_;
  Log& log_;
  Archive& archive_;
  const Caller& caller_;
  std::set<std::string> storedSecrets_;
};

}  // namespace rota
