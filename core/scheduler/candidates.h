#pragma once

#include <queue>

#include "core/scheduler/policy.h"

namespace rota {

/// The heads of all lanes that their openings admit, in order. A lane is searched only as far as
/// it takes to know that another's job comes first.
class Candidates {
 public:
  using OpeningFor = std::function<Opening(const LaneId&)>;

  /// `stuckAt` has the last job of each lane that did not fit. All must outlive this object, and
  /// the state must not change.
  Candidates(const Waiting& waiting, const Policies& policies, const OpeningFor& openingFor,
             std::map<LaneId, Turn>& stuckAt);

  /// The next job, on the understanding that the last one did not fit.
  std::optional<JobId> next();

 private:
  using LaneEntry = std::pair<const LaneId, Lane>;

  /// A job or, without a turn, a place before which the lane has none.
  struct Entry {
    Place place;
    std::optional<Turn> turn;
    const LaneEntry* lane;
    bool operator>(const Entry& other) const { return place > other.place; }
  };

  std::optional<Turn> search(const LaneEntry& lane, const Opening& opening);

  const Policies& policies_;
  const OpeningFor& openingFor_;
  std::map<LaneId, Turn>& stuckAt_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> entries_;
  std::optional<Entry> last_;
};

}  // namespace rota
