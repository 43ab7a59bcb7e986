#include "test/sim/coverage.h"

#include "core/wording.h"
#include "test/sim/ledger.h"

namespace rota::sim {

Coverage::Coverage() {
  for (std::size_t type = 1; type < Event::kTypes.size(); ++type) {
    expect(concat("event ", Event::kTypes.at(type)));
  }
  for (const ExitCause cause : kAllExitCauses) {
    expect(concat("exit ", nameOf(cause)));
  }
  for (const RefusalKind kind : kAllRefusalKinds) {
    expect(concat("refusal ", nameOf(kind)));
  }
  const std::set ofConditionsAlone{Reason::none,    Reason::submitted, Reason::started,
                                   Reason::resumed, Reason::retried,   Reason::managedElsewhere};
  for (const Reason reason : kAllReasons) {
    if (!ofConditionsAlone.contains(reason)) {
      expect(concat("reason ", nameOf(reason)));
    }
  }
  for (const ReservationKind kind : kAllReservationKinds) {
    expect(concat("reservation of ", nameOf(kind)));
  }
  for (const NodeMode mode : kAllNodeModes) {
    expect(concat("node ", nameOf(mode)));
  }
  for (const char* what :
       {"stray stopped", "charged retry", "free retry", "overdue", "killed after grace"}) {
    expect(what);
  }
}

std::vector<std::string> Coverage::missed() const {
  std::vector<std::string> names;
  for (const auto& [name, times] : counts_) {
    if (times == 0) {
      names.push_back(name);
    }
  }
  return names;
}

void Coverage::replied(const Reply& reply) {
  for (const JobResult& result : reply.results) {
    if (result.refusal) {
      count(concat("refusal ", nameOf(result.refusal->kind)));
    }
  }
}

void Coverage::stored(const Event& event) {
  count(concat("event ", event.type()));
  if (const auto* attempt = as<AttemptEnded>(event)) {
    count(concat("reason ", nameOf(attempt->reason)));
  } else if (const auto* job = as<JobEnded>(event)) {
    count(concat("reason ", nameOf(job->reason)));
  } else if (const auto* requeued = as<GangRequeued>(event)) {
    count(requeued->charged ? "charged retry" : "free retry");
  } else if (const auto* reserved = as<RoomReserved>(event)) {
    count(reserved->overdue ? "overdue" : concat("reservation of ", nameOf(reserved->kind)));
  } else if (const auto* set = as<NodeModeSet>(event)) {
    count(concat("node ", nameOf(set->mode)));
  }
}

void Coverage::called(const SimNode& /*node*/, const Call& call) {
  if (call.reason == Reason::nodeLost) {
    count("stray stopped");
  }
}

void Coverage::exited(const AttemptKey& /*key*/, const Exit& exit) {
  count(concat("exit ", nameOf(exit.cause)));
  if (exit.cause == ExitCause::stopped && exit.signal == "KILL") {
    count("killed after grace");
  }
}

}  // namespace rota::sim
