#pragma once

#include "plugins/local/common/process.h"

namespace rota::local {

/// One attempt's cgroups: one in each of its offer's places, of which there may be none.
class PodCgroups {
 public:
  explicit PodCgroups(const AttemptOffer& offer);

  /// Makes them, with a CPU share and, if memory is booked, its limit. Throws on failure.
  void create(const Resources& booked) const;

  /// Like fork(), but the child is inside. A child that cannot get in sets `joinError`.
  pid_t forkInside(int& joinError) const;

  /// Includes those of cgroups that the pod has made below its own.
  std::vector<Process> members() const;

  bool sawOomKill() const;

  /// Removes them if they are empty, and Rota's own directories with their last attempt.
  void remove() const;

 private:
  Path cgroupIn(const CgroupPlace& place) const { return Path(place.path) / name_; }
  void makeCgroup(const CgroupPlace& place) const;

  std::vector<CgroupPlace> places_;
  std::string name_;
};

/// What to write to cgroup.subtree_control for the place's controllers.
std::string controllersToEnable(const CgroupPlace& place);

}  // namespace rota::local
