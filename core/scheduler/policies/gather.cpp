#include "core/scheduler/pass.h"
#include "core/service.h"
#include "core/spec.h"

namespace rota {
namespace {

/// A reservation of nodes moves its pods from nodes that are busy to any room that comes free. Its
/// holder starts sooner, and more room stands idle until then.
class Gather final : public Policy {
 public:
  void review(Pass& pass) const override {
    const State& state = pass.state();
    if (!state.index.nodeReservation) {
      return;
    }
    Reservation held = state.reservation(*state.index.nodeReservation);
    const Job& job = state.job(held.job);
    // A lone pod starts wherever it fits. The others' pods cannot be moved one by one.
    if (held.pods.size() == 1 || !specOf(job).within.empty() || !specOf(job).endpoints.empty()) {
      return;
    }
    if (moveToFreeRoom(pass, job, held)) {
      pass.emit(held.job, ReservationDropped{held.id});
      pass.emit(held.job,
                RoomReserved{held.kind, std::move(held.pods), held.readyClock, held.overdue});
    }
  }

 private:
  /// Says whether any pod moved.
  static bool moveToFreeRoom(const Pass& pass, const Job& job, Reservation& held) {
    const State& state = pass.state();
    const Vacancy withoutOwn(state, job, {held.id});
    std::map<std::string, Space> left;
    const auto spaceOf = [&](const Node& node) -> Space& {
      return left.try_emplace(node.name, withoutOwn.of(node)).first->second;
    };
    const Ask ask = askOf(state.cluster, job);
    std::vector<Placement*> waiting;
    for (Placement& pod : held.pods) {
      if (!fitsAsPlaced(ask, state.cluster, {pod}, spaceOf)) {
        waiting.push_back(&pod);
      }
      spaceOf(state.node(pod.booking.node)).take(pod.booking);
    }
    // The last were given the nodes that should take longest.
    std::set<std::string> stuckRoles;
    bool moved = false;
    for (; !waiting.empty(); waiting.pop_back()) {
      Placement& pod = *waiting.back();
      if (stuckRoles.contains(pod.role)) {
        continue;
      }
      const JobSpec one = specOfOnePod(ask.spec, roleNamed(ask.spec, pod.role));
      const auto there = fit({one, ask.owner, ask.gpuType, ask.needs, ask.tolerations},
                             state.cluster, pass.policies().nodeOrder(), spaceOf);
      if (!there) {
        stuckRoles.insert(pod.role);
        continue;
      }
      spaceOf(state.node(pod.booking.node)).take(pod.booking, -1);
      pod.booking = there->front().booking;
      spaceOf(state.node(pod.booking.node)).take(pod.booking);
      moved = true;
    }
    return moved;
  }
};

}  // namespace

const Policy& gatherPolicy() {
  static const Gather policy;
  return policy;
}

}  // namespace rota
