#pragma once

#include <set>

#include "core/heads.h"
#include "core/schema/records.h"

namespace rota {

/// Nothing unless a gang of the job would be placed if there were room, and has no reservation.
std::optional<Turn> turnOf(const Job& job);

Need needOf(const JobSpec& spec);

/// One user's waiting jobs in one queue, grouped by what a gang needs. If the first of a group does
/// not fit, none does, so the scheduler looks at the groups' heads alone.
class Lane {
 public:
  struct Shape {
    std::vector<std::tuple<std::uint32_t, Resources, std::string>> roles;
    Micros duration;
    std::vector<Variable> nodeSelector;
    std::vector<std::string> excludeNodes;
    std::string within;
    std::vector<std::string> particulars;  // Ports, and what it needs of a node.
    auto operator<=>(const Shape&) const = default;
  };

  const Heads& heads() const { return heads_; }
  const std::map<Shape, std::set<Turn>>& groups() const { return groups_; }

  /// Of its arrays and services. Any other job waits with one gang.
  const std::map<Shape, std::set<JobId>>& ofManyGangs() const { return ofManyGangs_; }

  /// The heads, from the one whose wait began first.
  const std::set<std::pair<std::uint64_t, Turn>>& headsByWait() const { return headsByWait_; }

  void add(const Submission& job, const JobSpec& asked, const Turn& turn);
  void remove(const Submission& job, const JobSpec& asked, const Turn& turn);

  bool operator==(const Lane&) const = default;

 private:
  static Shape shapeOf(const Submission& job, const JobSpec& spec);
  void promote(const JobSpec& spec, const Turn& turn);
  void demote(const Turn& turn);

  std::map<Shape, std::set<Turn>> groups_;
  std::map<Shape, std::set<JobId>> ofManyGangs_;
  Heads heads_;
  std::set<std::pair<std::uint64_t, Turn>> headsByWait_;
};

struct LaneId {
  static LaneId of(const Submission& job) {
    return {job.spec.preemptible, job.spec.queue, job.owner};
  }

  bool preemptible = false;
  std::string queue;
  std::string owner;
  auto operator<=>(const LaneId&) const = default;
};

/// Every job that has a turn. No lane is empty.
class Waiting {
 public:
  const std::map<LaneId, Lane>& lanes() const { return lanes_; }
  bool isHead(const Job& job) const;

  /// `asked` is what the job's next gang asks for.
  void add(const Submission& job, const JobSpec& asked, const Turn& turn);
  void remove(const Submission& job, const JobSpec& asked, const Turn& turn);

  bool operator==(const Waiting&) const = default;

 private:
  std::map<LaneId, Lane> lanes_;
};

}  // namespace rota
