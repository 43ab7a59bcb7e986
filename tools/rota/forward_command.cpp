#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <thread>

#include "core/kubernetes.h"
#include "core/spec.h"
#include "core/wording.h"
#include "plugins/formats/quantity.h"
#include "plugins/formats/text.h"
#include "plugins/local/common/posix.h"
#include "rpc/tcp_socket.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"
#include "tools/rota/endpoint_wait.h"

namespace rota {
namespace {

struct ForwardOptions : CommonOptions {
  JobRequest request;
  std::string target;
  std::string pod;
  std::optional<std::uint16_t> localPort;
  bool stdio = false;
};

std::uint16_t parsePortNumber(std::string_view text) { return parseCountUpTo(text, UINT16_MAX); }

bool isPortNumber(std::string_view text) {
  return text.find_first_not_of("0123456789") == std::string::npos;
}

std::string parseForwardTarget(const std::string& text) {
  if (isPortNumber(text) && parsePortNumber(text) == 0) {
    throw std::invalid_argument("a port is from 1 to 65535");
  }
  return text;
}

struct Destination {
  SessionRequest session;
  std::string kind{};  // Of its endpoint, if it is one.
};

bool isChosenPod(const ForwardOptions& options, const std::string& pod) {
  return options.pod.empty() || pod == options.pod || pod == podName(options.pod, 0);
}

/// Nothing while it may yet open.
std::optional<Destination> destinationIn(const JobStatus& job, const ForwardOptions& options) {
  requireTask(job, options.request);
  if (!hasImage(job.spec)) {
    throw ProgramError(kExitFailed, concat("job ", job.summary.id, " does not run on Kubernetes"),
                       "`rota endpoint list` has its addresses, and `ssh -L` reaches them too.");
  }
  std::vector<EndpointStatus> candidates;
  std::ranges::copy_if(job.endpoints, std::back_inserter(candidates), [&](const auto& endpoint) {
    return endpoint.name == options.target && isChosenPod(options, endpoint.pod);
  });
  const bool isNumber = isPortNumber(options.target);
  if (candidates.empty() && isNumber) {
    for (const PodStatus& pod : job.pods) {
      if (isChosenPod(options, pod.name)) {
        candidates.push_back({.pod = pod.name, .port = parsePortNumber(options.target)});
      }
    }
  }
  if (candidates.empty() && !job.pods.empty()) {
    throw ProgramError(
        kExitFailed,
        isNumber ? concat("job ", job.summary.id, " has no pod ", inQuotes(options.pod))
                 : concat("job ", job.summary.id, " has no endpoint ", inQuotes(options.target),
                          options.pod.empty() ? "" : " on pod ", options.pod),
        concat("`rota show ", job.summary.id, "` has its pods and endpoints."));
  }
  // Where every pod has it, the one that `rota exec` enters.
  const std::string lead = podName(roleToEnter(job.spec).name, 0);
  if (std::ranges::count(candidates, lead, &EndpointStatus::pod) > 0 && !isService(job.spec)) {
    std::erase_if(candidates, [&lead](const auto& endpoint) { return endpoint.pod != lead; });
  }
  for (const EndpointStatus& endpoint : candidates) {
    const auto pod = std::ranges::find(job.pods, endpoint.pod, &PodStatus::name);
    if (endpoint.port && pod != job.pods.end() && pod->state == nameOf(PodState::running)) {
      return Destination{{.key = pod->key, .port = endpoint.port}, endpoint.kind};
    }
  }
  // Throws for one that will not open.
  endpointsRun(job, [&candidates](const EndpointStatus& endpoint) {
    return std::ranges::count(candidates, endpoint) > 0;
  });
  return std::nullopt;
}

Destination awaitDestination(Client& client, const ForwardOptions& options) {
  std::optional<Destination> found;
  awaitJob(client, options.request,
           [&](const JobStatus& job) { return (found = destinationIn(job, options)).has_value(); });
  return *found;
}

/// Copies both ways until the session ends, or `output` is closed. Returns the problem, if any.
std::string carry(ClientSession& session, int input, int output) {
  std::string buffer(std::size_t{64} << 10, '\0');
  bool inputEnded = false;
  const auto feed = [&] {
    pollfd source{input, POLLIN, 0};
    if (!inputEnded && session.hasRoom() && poll(&source, 1, 0) > 0) {
      const ssize_t count = read(input, buffer.data(), buffer.size());
      inputEnded = count <= 0;
      session.send({.data = buffer.substr(0, std::max<ssize_t>(count, 0)), .end = inputEnded});
    }
    return !inputEnded && session.hasRoom();
  };
  while (true) {
    const auto next = session.wait(std::span(&input, feed() ? 1 : 0));
    for (std::string_view rest = next ? next->out : std::string_view(); !rest.empty();) {
      const ssize_t count = write(output, rest.data(), rest.size());
      pollfd sink{output, POLLOUT, 0};
      if (count < 0 && (errno != EAGAIN || poll(&sink, 1, -1) < 0)) {
        return "";
      }
      rest.remove_prefix(std::max<ssize_t>(count, 0));
    }
    if (next && (next->exitCode || !next->problem.empty())) {
      return next->problem;
    }
  }
}

int forwardStdio(const ForwardOptions& options) {
  Client client(briefly(options));
  ClientSession session = client.openSession(awaitDestination(client, options).session);
  if (const std::string problem = carry(session, STDIN_FILENO, STDOUT_FILENO); !problem.empty()) {
    throw ProgramError(kExitFailed, problem);
  }
  return kExitDone;
}

/// Finds the pod anew, since it may be another attempt's by now.
void forwardConnection(const ForwardOptions& options, const local::Fd& connection) {
  std::string problem = concat(options.target, " is not open now");
  try {
    Client client(onlyIfThere(options));
    if (const auto destination = destinationIn(client.show(options.request).job, options)) {
      ClientSession session = client.openSession(destination->session);
      problem = carry(session, connection.get(), connection.get());
    }
  } catch (const std::exception& error) {
    problem = error.what();
  }
  if (!problem.empty()) {
    printWarning("a connection failed: " + problem);
  }
}

void acceptConnections(const ForwardOptions& options, int listener) {
  for (pollfd waiting{listener, POLLIN, 0};; poll(&waiting, 1, -1)) {
    if (local::Fd connection(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)); connection) {
      const int on = 1;
      setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      std::thread(forwardConnection, options, std::move(connection)).detach();
    } else if (errno != EAGAIN) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));  // For descriptors to come free.
    }
  }
}

int forwardPort(const ForwardOptions& options) {
  const Address asked{"127.0.0.1", options.localPort.value_or(0)};
  kj::AutoCloseFd listener;
  try {
    listener = listenOn(asked);
  } catch (const std::runtime_error& error) {
    throw ProgramError(kExitFailed, concat("cannot listen on ", asked.text(), ": ", error.what()),
                       "Without --port, a free one is chosen.");
  }
  Client client(patiently(options));
  const Destination destination = awaitDestination(client, options);
  client.openSession(destination.session);  // Refuses at once whoever may not enter the pod.
  const std::string address = localAddressOf(listener.get()).text();
  if (destination.kind == nameOf(EndpointKind::jupyter) ||
      destination.kind == nameOf(EndpointKind::tensorboard)) {
    std::cout << "http://" << address << "/?token=" << client.access({options.request.job}).token;
  } else {
    std::cout << address;
  }
  std::cout << '\n';
  checkOutput();
  std::signal(SIGPIPE, SIG_IGN);
  std::thread(acceptConnections, options, listener.get()).detach();
  // The other threads are still at work, so no destructor may run.
  try {
    awaitJob(client, options.request, [](const JobStatus& /*job*/) { return false; });
  } catch (const ProgramError& ended) {
    printNote(ended.what());
    std::_Exit(kExitDone);
  } catch (const std::exception& error) {
    printError(error.what());
  }
  std::_Exit(kExitFailed);
}

}  // namespace

Command forwardCommand() {
  const auto options = std::make_shared<ForwardOptions>();
  return {.name = "forward",
          .summary = "Reach a port of a job on Kubernetes from this machine",
          .details =
              "Waits for the endpoint, prints its address on 127.0.0.1, and carries connections\n"
              "through the controller until the job ends. Any account of this machine can connect.",
          .flags = {{"--port", "PORT", "The local port (default: a free one)",
                     into(options->localPort, parsePortNumber)},
                    {"--pod", "POD", "ROLE-INDEX, or a role for its first", into(options->pod)},
                    taskFlag(options->request.task, "The task of an array"),
                    {"--stdio", "", "Carry one connection on standard input and output",
                     into(options->stdio)},
                    homeFlag(*options)},
          .operands = {{"JOB", "The job's id", into(options->request.job, parseJobId)},
                       {"ENDPOINT", "jupyter, tensorboard, ssh, a port's name, or its number",
                        into(options->target, parseForwardTarget)}},
          .examples = {"rota forward 12 jupyter", "rota forward 12 api --port 8000",
                       "rota forward 12 9090 --pod worker-1"},
          .run = [options] {
            if (options->stdio && options->localPort) {
              throw ProgramError(kExitUsage, "--stdio listens on no port, so it takes no --port");
            }
            return options->stdio ? forwardStdio(*options) : forwardPort(*options);
          }};
}

}  // namespace rota
