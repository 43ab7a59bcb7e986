#include <iostream>

#include "rpc/client.h"

int main() {
  rota::Client client(rota::Client::defaultOptions());
  const rota::JobSpec spec{.retries = 2, .roles = {{.command = {"echo", "hello"}}}};
  const rota::JobResult job = client.submit(rota::Client::requestFor(spec)).results.at(0);
  if (job.refusal) {
    std::cerr << job.refusal->message << '\n';
    return 1;
  }
  std::cout << client.wait({job.id})->job.state << '\n';
}
