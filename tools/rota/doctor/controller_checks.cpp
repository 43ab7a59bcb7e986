// Whether the user's controller answers, and what it says of its nodes.

#include <openssl/x509.h>

#include <future>
#include <thread>

#include "core/version.h"
#include "core/wording.h"
#include "plugins/local/common/posix.h"
#include "plugins/this_machine.h"
#include "rpc/tls/bundle.h"
#include "tools/common/status_text.h"
#include "tools/rota/doctor/checks.h"

namespace rota::doctor {
namespace {

constexpr Micros kRenewalNotice = std::chrono::days(30) / std::chrono::microseconds(1);
constexpr std::size_t kMostNodesNamed = 10;

std::string placeOf(const Client::Options& options) {
  return options.address.empty() ? "in " + options.home.string() : "at " + options.address;
}

Finding versionFinding(const ControllerStatus& status, const std::string& place) {
  const std::string message = concat("version ", status.version, " answers ", place, ", to ",
                                     status.user, status.admin ? " as an admin" : "");
  if (status.version == version()) {
    return {"controller", Severity::ok, message, ""};
  }
  return {"controller", Severity::warning, concat(message, ", but this is ", version()),
          "Upgrade the older one. A controller has its new version once it is restarted."};
}

Finding kubernetesFinding(const ControllerStatus& status) {
  if (status.kubernetesProblem.empty()) {
    return {"kubernetes", Severity::ok,
            "the controller uses " + (status.kubernetes.empty() ? "none" : status.kubernetes), ""};
  }
  return {"kubernetes",
          status.kubernetesProblem == "connecting" ? Severity::warning : Severity::problem,
          concat("the controller cannot use ", status.kubernetes, ": ", status.kubernetesProblem),
          "On its machine, try its kubeconfig with `rota doctor --kubeconfig FILE`."};
}

std::string nodeRemedy(const NodeStatus& node) {
  if (node.state == "unreachable" || node.state == "lost") {
    return node.kubernetes ? concat("See `kubectl describe node ", node.name, "`.")
                           : "Start its agent, and read that log: `journalctl -u rota-agent`.";
  }
  return concat(node.state == "quarantined" ? "Mend it; a node with a health command then returns "
                                              "by itself, and others by `rota node enable "
                                            : "To use it again: `rota node enable ",
                node.name, "`.");
}

Findings nodeFindings(const std::vector<NodeStatus>& nodes) {
  Findings findings;
  std::size_t ready = 0;
  for (const NodeStatus& node : nodes) {
    if (node.state == "ready") {
      ++ready;
    } else if (findings.size() < kMostNodesNamed) {
      findings.push_back(
          {"nodes", Severity::warning,
           concat(node.name, " is ", node.state, node.message.empty() ? "" : ": ", node.message),
           nodeRemedy(node)});
    }
  }
  if (ready == 0) {
    findings.push_back({"nodes", Severity::problem, "none is ready, so no job can start",
                        "Join one with rota-agent, or bring back one of `rota nodes`."});
  } else {
    findings.push_back({"nodes", Severity::ok, concat(ready, " of ", nodes.size(), " ready"), ""});
  }
  return findings;
}

ControllerFindings askController(const Client::Options& options) try {
  Client client(options);
  const ControllerStatus status = client.status();
  ControllerFindings found{.nodes = client.nodes().nodes};
  found.findings = nodeFindings(found.nodes);
  found.findings.insert(found.findings.begin(), versionFinding(status, placeOf(options)));
  found.findings.push_back(kubernetesFinding(status));
  return found;
} catch (const Refused& refused) {
  return {{{"controller", Severity::problem, refused.refusal.message, refused.refusal.hint}}};
} catch (const Unreachable& error) {
  if (options.address.empty()) {
    return {{{"controller", Severity::warning, error.what(),
              "Start one with `rota up` or `systemctl start rotad`, or name one with ROTA_HOME or "
              "ROTA_ADDRESS."}}};
  }
  return {{{"controller", Severity::problem, error.what(),
            "ROTA_ADDRESS must be rotad's --listen, and no firewall may close that port."}}};
}

Micros microsOf(const ASN1_TIME* time) {
  std::tm parts{};
  tls::check(ASN1_TIME_to_tm(time, &parts) == 1);
  return timegm(&parts) * kSecond;
}

Finding validityFinding(const std::filesystem::path& file, const tls::Bundle& bundle) {
  const tls::Pem pem = tls::Pem::parse(local::readFile(canonical(file)).value_or(""));
  const X509* certificate = pem.certificates.at(0).get();
  const Micros start = microsOf(X509_get0_notBefore(certificate));
  const Micros end = microsOf(X509_get0_notAfter(certificate));
  const Micros now = wallMicros();
  const std::string kind = bundle.isForNode() ? "node " : "user ";
  const std::string whose = concat(file.string(), ", of ", kind, bundle.name(), ",");
  if (now < start) {
    return {"credential", Severity::problem, concat(whose, " is not valid until ", timeText(start)),
            "Set this machine's clock, or the controller's."};
  }
  const std::string renew =
      concat("An admin makes another with `rota credential create --", kind, bundle.name(), "`.");
  if (now >= end) {
    return {"credential", Severity::problem, concat(whose, " expired at ", timeText(end)), renew};
  }
  const bool soon = end - now < kRenewalNotice;
  return {"credential", soon ? Severity::warning : Severity::ok,
          concat(whose, " expires at ", timeText(end)), soon ? renew : ""};
}

}  // namespace

ControllerFindings checkController(const Client::Options& options) {
  // A call has no time limit, and a controller that is stopped still accepts connections.
  std::packaged_task<ControllerFindings()> ask([options] { return askController(options); });
  std::future<ControllerFindings> answer = ask.get_future();
  std::thread(std::move(ask)).detach();
  if (answer.wait_for(kPatience) == std::future_status::ready) {
    return answer.get();
  }
  return {{{"controller", Severity::problem,
            concat("the one ", placeOf(options), " has not answered in ", kPatience.count(), " s"),
            "Read its log, and see whether it is stopped or its disk hangs. A restart stops no "
            "pod."}}};
}

Findings checkCredential(const std::filesystem::path& file) try {
  using std::filesystem::perms;
  Findings findings{validityFinding(file, tls::Bundle(file))};
  if ((status(file).permissions() & perms::others_read) != perms::none) {
    findings.push_back({"credential", Severity::warning,
                        concat("every account can read ", file.string()), "chmod 600 it."});
  }
  return findings;
} catch (const std::invalid_argument& error) {
  return {{"credential", Severity::problem, error.what(),
           "An admin makes one with `rota credential create`."}};
}

}  // namespace rota::doctor
