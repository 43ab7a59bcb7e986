#include "core/wording.h"
#include "test/sim/action.h"

namespace rota::sim {
namespace {

Caller drawAdmin(Random& random) { return random.oneIn(5) ? Caller{"ann"} : Caller{"root", true}; }

void changeNode(World& world, Random& random, NodeAction action) {
  Request request{drawAdmin(random)};
  request.nodes = {action, {drawNode(world, random).info().name}};
  world.ask(request);
}

void changeCredentials(World& world, Random& random) {
  Request request{drawAdmin(random)};
  if (random.oneIn(2)) {
    request.issue = {.serial = concat(random.next()), .name = "ann"};
  } else {
    request.revoke = {.user = "ann"};
  }
  world.ask(request);
}

void reload(World& world, Random& random) { world.configure(drawConfig(random)); }

}  // namespace

Actions adminActions(World& world, Random& random) {
  const auto act = [&](auto deed, auto... arguments) {
    return [=, &world, &random] {
      if (world.isUp()) {
        deed(world, random, arguments...);
      }
      return world.isUp();
    };
  };
  return {{"drain", 1, act(changeNode, NodeAction::drain)},
          {"disable", 1, act(changeNode, NodeAction::disable)},
          {"enable", 8, act(changeNode, NodeAction::enable)},
          {"credentials change", 1, act(changeCredentials)},
          {"config reloaded", 1, act(reload)}};
}

}  // namespace rota::sim
