#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "core/kubernetes.h"
#include "core/wording.h"
#include "plugins/formats/record_reader.h"
#include "tools/common/status_text.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"
#include "tools/rota/endpoint_wait.h"
#include "tools/rota/schema/listings.h"

namespace rota {
namespace {

struct EndpointOptions : CommonOptions {
  JobRequest request;
  EndpointSpec endpoint;
  std::string role;
  std::string directory;
  bool wait = false;
};

EndpointSpec parseEndpointWord(const std::string& word) {
  try {
    return readRecord<EndpointSpec>(*scalarItem(word, {}));
  } catch (const DocumentError& error) {
    throw std::invalid_argument(error.what());
  }
}

bool takesToken(const EndpointStatus& endpoint) {
  return endpoint.kind == nameOf(EndpointKind::jupyter) ||
         endpoint.kind == nameOf(EndpointKind::tensorboard);
}

/// Empty for other users, and once the job has ended.
std::string tokenIfAllowed(Client& client, JobId job) {
  try {
    return client.access({.job = job}).token;
  } catch (const Refused&) {
    return "";
  }
}

EndpointListing listingOf(const JobStatus& job, const EndpointStatus& endpoint,
                          const std::string& token) {
  EndpointListing listing{endpoint, "", takesToken(endpoint) ? token : ""};
  if (endpoint.port) {
    const std::string address = hostAndPort(endpoint.host, *endpoint.port);
    listing.url = endpoint.kind == nameOf(EndpointKind::ssh)
                      ? concat("ssh://", job.summary.owner, "@", address)
                      : concat("http://", address, "/",
                               listing.token.empty() ? "" : "?token=", listing.token);
  }
  return listing;
}

void printEndpoints(Client& client, const JobStatus& job, bool json) {
  const std::string token =
      std::ranges::any_of(job.endpoints, takesToken) ? tokenIfAllowed(client, job.summary.id) : "";
  std::vector<EndpointListing> listings;
  Table table({"ENDPOINT", "POD", "STATE", "URL"});
  for (const EndpointStatus& endpoint : job.endpoints) {
    listings.push_back(listingOf(job, endpoint, token));
    table.add({endpoint.id, endpoint.pod, endpoint.state,
               endpoint.message.empty() ? orDash(listings.back().url)
                                        : concat("- (", endpoint.message, ")")});
  }
  std::cout << (json ? printable(toJson(listings)) + "\n" : table.text(Palette(STDOUT_FILENO)));
  if (!json && hasImage(job.spec) && !listings.empty() && isatty(STDERR_FILENO) == 1) {
    printNote(concat("from outside the cluster, use `rota forward ", job.summary.id, " NAME`"));
  }
}

int listEndpoints(const EndpointOptions& options) {
  Client client(briefly(options));
  const JobStatus job = client.show(options.request).job;
  requireTask(job, options.request);
  printEndpoints(client, job, options.json);
  return kExitDone;
}

int addToJob(const EndpointOptions& options) {
  EndpointSpec endpoint = options.endpoint;
  endpoint.role = options.role;
  endpoint.directory = options.directory;
  const auto isIt = [&endpoint](const EndpointStatus& status) {
    return status.name == (endpoint.name.empty() ? nameOf(endpoint.kind) : endpoint.name);
  };
  Client client(options.wait ? patiently(options) : briefly(options));
  if (options.wait) {
    requireTask(client.show(options.request).job, options.request);
  }
  client.addEndpoint({options.request.job, endpoint});
  JobStatus job = awaitJob(client, options.request, [&](const JobStatus& now) {
    return !options.wait || endpointsRun(now, isIt);
  });
  std::erase_if(job.endpoints, std::not_fn(isIt));
  if (job.endpoints.empty() && !options.json) {
    printNote(concat("job ", options.request.job, " opens it in each pod that starts"));
  } else {
    printEndpoints(client, job, options.json);
  }
  return kExitDone;
}

Command addEndpointCommand() {
  const auto options = std::make_shared<EndpointOptions>();
  return {.name = "add",
          .summary = "Open a way into a job, now and in its later attempts",
          .details =
              "ssh opens on every pod, any other on the first pod of one role. Asking twice\n"
              "changes nothing. A named port is the job's own to serve, and to protect.",
          .flags = {{"--role", "ROLE", "Whose first pod gets it (default: the lead role)",
                     into(options->role)},
                    {"--directory", "DIR", "The notebooks or the logs (default: the job's)",
                     into(options->directory)},
                    {"--wait", "", "Return once it accepts connections", into(options->wait)},
                    taskFlag(options->request.task, "The task of an array to print or wait for"),
                    jsonFlag(*options),
                    homeFlag(*options)},
          .operands = {{"JOB", "The job's id", into(options->request.job, parseJobId)},
                       {"KIND", "ssh, jupyter, tensorboard or NAME:PORT",
                        into(options->endpoint, parseEndpointWord)}},
          .examples = {"rota endpoint add 12 jupyter --wait",
                       "rota endpoint add 12 tensorboard --directory runs",
                       "rota endpoint add 12 api:8000"},
          .run = [options] { return addToJob(*options); }};
}

Command listEndpointsCommand() {
  const auto options = std::make_shared<EndpointOptions>();
  return {.name = "list",
          .summary = "Show a job's endpoints and their URLs",
          .details = "For the job's owner and admins, the URLs have the token.",
          .flags = {taskFlag(options->request.task, "One task of an array"), jsonFlag(*options),
                    homeFlag(*options)},
          .operands = {{"JOB", "The job's id", into(options->request.job, parseJobId)}},
          .examples = {"rota endpoint list 12"},
          .run = [options] { return listEndpoints(*options); }};
}

}  // namespace

Command endpointCommand() {
  return {.name = "endpoint",
          .summary = "Add or list a job's ssh, Jupyter, TensorBoard and named ports",
          .examples = {"rota endpoint add 12 jupyter --wait", "rota endpoint list 12"},
          .subcommands = {addEndpointCommand(), listEndpointsCommand()}};
}

}  // namespace rota
