#include "tools/common/node_flags.h"

#include <algorithm>

#include "core/config.h"
#include "core/wording.h"
#include "plugins/formats/quantity.h"

namespace rota {
namespace {

constexpr std::int64_t kMostGpus = 1024;
constexpr std::int64_t kFirstUnprivilegedPort = 1024;

template <typename Named>
void insertByName(std::vector<Named>& sorted, const Named& item) {
  const auto place = std::ranges::lower_bound(sorted, item.name, {}, &Named::name);
  if (place != sorted.end() && place->name == item.name) {
    throw std::invalid_argument(concat(item.name, " is given twice"));
  }
  sorted.insert(place, item);
}

Amount parseResource(const std::string& text) {
  Amount amount = parseAmount(text);
  if (const auto problem = problemWithResourceName(amount.name)) {
    throw std::invalid_argument(concat(amount.name, ": ", *problem));
  }
  return amount;
}

/// Asks the engine's own rules now, so that a bad value is refused as this flag's.
void checkAsNode(const std::string& address, const std::vector<Variable>& labels) {
  if (const auto problem = problemWithNode({.name = "any", .address = address, .labels = labels})) {
    throw std::invalid_argument(*problem);
  }
}

void addLabel(std::vector<Variable>& labels, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == text.size()) {
    throw std::invalid_argument(concat("\"", text, "\" is not KEY=VALUE, such as rack=a1"));
  }
  insertByName(labels, Variable{text.substr(0, equals), text.substr(equals + 1)});
  checkAsNode("localhost", labels);
}

std::string parseHost(const std::string& text) {
  // An IPv6 address has several.
  if (std::ranges::count(text, ':') == 1) {
    throw std::invalid_argument(concat("\"", text, "\" has a port; give the host alone"));
  }
  checkAsNode(text, {});
  return text;
}

PortRange parsePortRange(const std::string& text) {
  const std::size_t dash = text.find('-');
  if (dash == std::string::npos) {
    throw std::invalid_argument(concat("\"", text, "\" is not FIRST-LAST, such as 20000-20999"));
  }
  const std::int64_t first = parseCountUpTo(text.substr(0, dash), UINT16_MAX);
  const std::int64_t last = parseCountUpTo(text.substr(dash + 1), UINT16_MAX);
  if (first < kFirstUnprivilegedPort || last < first) {
    throw std::invalid_argument(
        concat("the ports must rise, from ", kFirstUnprivilegedPort, " or above"));
  }
  return {static_cast<std::uint16_t>(first), static_cast<std::uint16_t>(last - first + 1)};
}

Micros parsePositiveDuration(const std::string& text) {
  const Micros duration = parseDuration(text);
  if (duration == 0) {
    throw std::invalid_argument("it must be longer than 0, such as 30s");
  }
  return duration;
}

}  // namespace

std::vector<Flag> nodeFlags(LocalLauncher::Options& node) {
  return {
      {"--cpus", "N", "CPUs to offer, in place of those detected",
       into(node.cpu, parseThousandths)},
      {"--memory", "SIZE", "Memory to offer, in place of what is detected",
       into(node.memory, parseBytes)},
      {"--gpus", "N", "GPUs to offer, in place of those detected",
       into(node.gpus, [](const std::string& text) { return parseCountUpTo(text, kMostGpus); })},
      {"--resource", "NAME=N", "A custom resource to offer; may be repeated",
       [&node](const std::string& text) { insertByName(node.custom, parseResource(text)); }},
      {"--label", "KEY=VALUE", "A label that jobs can select; may be repeated",
       [&node](const std::string& text) { addLabel(node.labels, text); }},
      {"--address", "HOST", "Where pods on other nodes reach this node's pods",
       into(node.address, parseHost)},
      {"--ports", "FIRST-LAST",
       "Ports to book for pods (default: 1,000 that no other daemon here has)",
       into(node.ports, parsePortRange)},
      {"--output-limit", "SIZE", "The most output that one attempt keeps (default 4Gi)",
       into(node.outputLimit, parseBytes)},
      {"--health-command", "COMMAND", "Run by the shell before a launch and after a failure",
       into(node.health.command)},
      {"--health-timeout", "DURATION", "Until the health command counts as failed (default 60s)",
       into(node.health.timeout, parsePositiveDuration)},
      {"--health-interval", "DURATION", "Between checks while the node is unhealthy (default 30s)",
       into(node.health.interval, parsePositiveDuration)}};
}

}  // namespace rota
