#include <unistd.h>

#include <iostream>

#include "plugins/formats/json.h"
#include "tools/common/cluster_text.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"
#include "tools/rota/queue_text.h"

namespace rota {
namespace {

int nodes(const CommonOptions& options) {
  Client client(briefly(options));
  warnOfKubernetes(client.status());
  const NodesReply reply = client.nodes();
  std::cout << (options.json ? printable(toJson(reply.nodes)) + "\n"
                             : nodesText(reply.nodes, Palette(STDOUT_FILENO)));
  return kExitDone;
}

int queues(const CommonOptions& options) {
  const QueuesReply reply = Client(briefly(options)).queues();
  std::cout << (options.json ? printable(toJson(reply)) + "\n"
                             : queuesText(reply.queues, reply.usage, Palette(STDOUT_FILENO)));
  return kExitDone;
}

int demand(const CommonOptions& options) {
  const DemandReply reply = Client(briefly(options)).demand();
  std::cout << (options.json ? printable(toJson(reply.demand)) + "\n"
                             : demandText(reply.demand, Palette(STDOUT_FILENO)));
  return kExitDone;
}

Command report(Command command, int (*action)(const CommonOptions&)) {
  const auto options = std::make_shared<CommonOptions>();
  command.flags = {jsonFlag(*options), homeFlag(*options)};
  command.run = [options, action] { return action(*options); };
  return command;
}

struct NodeOptions : CommonOptions {
  NodeRequest request;
};

Command nodeAction(NodeAction action, Command command) {
  const auto options = std::make_shared<NodeOptions>();
  options->request.action = action;
  command.name = nameOf(action);
  command.flags = {
      {"--note", "TEXT", "Why, for `rota nodes` and the log", into(options->request.note)},
      homeFlag(*options)};
  command.operands = {
      {"NODE", "A node's name", appendTo(options->request.nodes), Occurs::atLeastOnce}};
  command.run = [options] {
    Client(briefly(*options)).controlNodes(options->request);
    return kExitDone;
  };
  return command;
}

}  // namespace

Command nodesCommand() {
  return report({.name = "nodes",
                 .summary = "Show each node's state, labels and free resources",
                 .examples = {"rota nodes", "rota nodes --json"}},
                nodes);
}

Command nodeCommand() {
  return {.name = "node",
          .summary = "Take nodes out of service, or put them back",
          .details = "For admins. If one of the nodes is refused, none changes.",
          .examples = {"rota node drain gpu-7 --note 'new driver'", "rota node enable gpu-7"},
          .subcommands = {
              nodeAction(NodeAction::drain,
                         {.name = "",
                          .summary = "Place nothing new there, and let running pods finish",
                          .examples = {"rota node drain gpu-7 gpu-8 --note 'new driver'"}}),
              nodeAction(NodeAction::disable,
                         {.name = "",
                          .summary = "Place nothing new there, and evict its pods",
                          .details = "Evicted jobs are queued again, and spend no retry.",
                          .examples = {"rota node disable gpu-7 --note 'bad memory'"}}),
              nodeAction(NodeAction::enable,
                         {.name = "",
                          .summary = "Take work again, after a drain, a disable or a quarantine",
                          .examples = {"rota node enable gpu-7"}})}};
}

Command queuesCommand() {
  return report({.name = "queues",
                 .summary = "Show the queues against their quotas, and GPU-hours by user",
                 .examples = {"rota queues", "rota queues --json | jq .usage"}},
                queues);
}

Command demandCommand() {
  return report({.name = "demand",
                 .summary = "Count the waiting pods by shape, for an autoscaler",
                 .details = "Pending pods wait for room. Infeasible ones would not fit the idle\n"
                            "cluster. More nodes would not start those that are over quota.",
                 .examples = {"rota demand", "rota demand --json"}},
                demand);
}

}  // namespace rota
