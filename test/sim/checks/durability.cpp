#include "test/sim/checks/check.h"

namespace rota::sim {
namespace {

/// Acknowledged means on disk: no reply or launcher call leaves before its events are synced.
class Durability final : public Check {
 public:
  using Check::Check;

  void replied(const Reply& reply) override {
    require(reply.seen <= world_.log.syncedPosition(), "promise 1: a reply rests on position ",
            reply.seen, ", and the log is synced to ", world_.log.syncedPosition());
    for (std::size_t i = 0; reply.request.submit && i < reply.results.size(); ++i) {
      const JobResult& result = reply.results[i];
      const auto job = ledger_.jobs.find(result.id);
      require(
          result.refusal || (job != ledger_.jobs.end() &&
                             job->second.spec().name == reply.request.submit->jobs[i].spec.name),
          "promise 1: job ", result.id, " is acknowledged, and is not on disk");
    }
  }

  void called(const SimNode& node, const Call& call) override {
    if (call.kind == Call::Kind::recover || call.kind == Call::Kind::survey) {
      return;
    }
    const std::string name = nameOf(call.key);
    const auto found = ledger_.attempts.find(call.key);
    // The nodes of Kubernetes share a launcher, which knows better than the log where a pod is.
    const auto isOn = [&](const std::string& booked) {
      return booked == node.info().name ||
             (node.isOfKubernetes() && (node.isUnbound() || booked == kUnbound));
    };
    require(found != ledger_.attempts.end() && isOn(found->second.booking.node),
            "promise 1: ", node.info().name, " hears of ", name,
            " before its placement is on disk");
    const Ledger::Attempt& attempt = found->second;
    if (call.kind == Call::Kind::start) {
      Booking booking = call.launch.booking;
      booking.node = attempt.booking.node;
      require(booking == attempt.booking, "promise 1: ", name,
              " is started with a booking that is not on disk");
    } else if (call.kind == Call::Kind::stop) {
      require(attempt.toStop || attempt.end, "promise 1: ", name,
              " is stopped, and no such decision is on disk");
    } else if (call.kind == Call::Kind::forget) {
      require(attempt.end.has_value(), "promise 1: the exit of ", name,
              " is forgotten before it is on disk");
    }
  }
};

}  // namespace

std::unique_ptr<Check> checkDurability(const Check::Context& context) {
  return std::make_unique<Durability>(context);
}

}  // namespace rota::sim
