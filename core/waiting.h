#pragma once

#include <set>

#include "core/heads.h"
#include "core/schema/records.h"

namespace rota {

/// Nothing unless a gang of the job would be placed if there were room.
std::optional<Turn> turnOf(const Job& job);

/// Waiting jobs, grouped by queue and by what a gang needs. If the first of a group does not fit,
/// none does, so the scheduler looks at the groups' heads alone.
class Waiting {
 public:
  const Heads& heads() const { return heads_; }

  void add(const JobSpec& spec, const Turn& turn);
  void remove(const JobSpec& spec, const Turn& turn);

  /// How many jobs are ahead of `turn`, counted up to `limit`.
  std::size_t countAhead(const Turn& turn, std::size_t limit) const;

  bool operator==(const Waiting&) const = default;

 private:
  struct Shape {
    std::string queue;
    std::vector<std::tuple<std::uint32_t, Resources, std::string>> roles;
    auto operator<=>(const Shape&) const = default;
  };

  static Shape shapeOf(const JobSpec& spec);

  std::map<Shape, std::set<Turn>> groups_;
  Heads heads_;
};

}  // namespace rota
