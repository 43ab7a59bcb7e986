#include "core/spec.h"
#include "test/sim/checks/check.h"

namespace rota::sim {
namespace {

/// No queue goes past its quota and no user past their allowance, nobody waits for an approval that
/// they do not need, and each job's end brings its onEnd commands.
class Queues final : public Check {
 public:
  using Check::Check;

  void stored(const Event& event) override {
    const JobId id = event.job.value_or(0);
    if (as<GangPlaced>(event)) {
      require(ledger_.hasQuota(id, false), "job ", id, " takes its queue past its quota");
    } else if (const auto* approved = as<JobApproved>(event)) {
      const Ledger::Entry& job = ledger_.jobs.at(id);
      require(job.unapproved && approved->by != job.submission->owner &&
                  (!approved->by.empty() || isWithinAllowance(job)),
              "job ", id, " is approved without right");
    } else if (const auto* scaled = as<JobScaled>(event)) {
      requireWithinAllowance(id, *scaled);
    } else if (as<JobEnded>(event) && !ledger_.jobs.at(id).submission->onEndOf) {
      const JobSpec& spec = ledger_.jobs.at(id).spec();
      owed_[id] +=
          (spec.onEnd.empty() ? 0 : 1) + (ledger_.queues.at(spec.queue).onEnd.empty() ? 0 : 1);
    } else if (const auto* submitted = as<JobSubmitted>(event)) {
      if (const auto& ended = submitted->submission->onEndOf) {
        --owed_[ended->id];
        require(submitted->submission->owner == ledger_.jobs.at(ended->id).submission->owner,
                "the onEnd command of job ", ended->id, " runs as someone else");
      }
    }
  }

  void committed() override {
    for (const auto& [id, count] : std::exchange(owed_, {})) {
      require(count == 0, "the onEnd commands of job ", id, " are not submitted once each");
    }
    for (const JobId id : ledger_.unfinished) {
      const Ledger::Entry& job = ledger_.jobs.at(id);
      require(!job.unapproved || !isWithinAllowance(job), "job ", id, " is unapproved for nothing");
    }
  }

 private:
  void requireWithinAllowance(JobId id, const JobScaled& scaled) const {
    const Ledger::Entry& job = ledger_.jobs.at(id);
    const Role& role = roleNamed(job.spec(), scaled.role);
    const std::int64_t more = role.resources->gpu * (std::int64_t{scaled.replicas} - role.replicas);
    // Ann is nobody's admin.
    require(more <= 0 || (scaled.by != "ann" && scaled.by != job.submission->owner) || !job.claim ||
                job.unapproved || job.spec().preemptible || !job.spec().managedBy.empty() ||
                isWithinAllowance(job, more - *job.claim),
            "job ", id, " is scaled past its owner's allowance");
  }

  bool isWithinAllowance(const Ledger::Entry& job, std::int64_t more = 0) const {
    std::int64_t claimed = job.claim.value_or(0) + more;
    for (const JobId id : ledger_.unfinished) {
      const Ledger::Entry& other = ledger_.jobs.at(id);
      if (!other.unapproved && other.submission->owner == job.submission->owner &&
          other.spec().queue == job.spec().queue) {
        claimed += other.claim.value_or(0);
      }
    }
    return claimed <= ledger_.queues.at(job.spec().queue).gpusPerUser.value_or(claimed);
  }

  std::map<JobId, int> owed_;
};

}  // namespace

std::unique_ptr<Check> checkQueues(const Check::Context& context) {
  return std::make_unique<Queues>(context);
}

}  // namespace rota::sim
