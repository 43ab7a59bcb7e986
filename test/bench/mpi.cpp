// What Rota adds to a short MPI job.

#include <fstream>

#include "core/wording.h"
#include "test/bench/daemon.h"
#include "test/bench/figures.h"

namespace rota::bench {
namespace {

constexpr const char* kHello = R"c(#include <mpi.h>
#include <stdio.h>
int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  printf("hello from %d\n", rank);
  return MPI_Finalize();
}
)c";

void runToTheEnd(Client& client, const JobSpec& spec) {
  const JobId job = idOf(client.submit(Client::requestFor(spec)));
  if (!client.wait({job, "finished"})->reached) {
    throw std::runtime_error("this job failed: " + joined(spec.roles[0].command, " "));
  }
}

/// One is the time from submission to `finished`. The other is of mpirun alone, run again inside a
/// job whose workers have already taken a login.
std::pair<double, double> timeHello(Daemon& daemon, const std::string& framework, int runs) {
  Client client = daemon.connect();
  const auto job = [&](const std::string& script, const std::string& under) {
    return JobSpec{
        .timeLimit = 120 * kSecond,
        .directory = daemon.home(),
        .roles = {{.replicas = under.empty() ? 1U : 2U, .command = {"bash", "-ec", script}}},
        .framework = under};
  };
  runToTheEnd(client, job(concat("mpicc.", framework, " hello.c -o hello"), ""));

  std::vector<double> whole(runs);
  std::ranges::generate(whole, [&] {
    return millisecondsOf([&] { runToTheEnd(client, job("exec mpirun ./hello", framework)); });
  });
  runToTheEnd(client, job(concat("mpirun ./hello; for _ in $(seq ", runs, R"(); do
      start=${EPOCHREALTIME//[.,]/}; mpirun ./hello >&2; echo $((${EPOCHREALTIME//[.,]/} - start))
    done >micros)"),
                          framework));
  std::vector<double> bare;
  std::ifstream times(daemon.home() / "micros");
  for (double micros = 0; times >> micros;) {
    bare.push_back(micros / 1000);
  }
  return {median(whole), median(bare)};
}

}  // namespace

Figures measureMpiHello(const Setup& setup) {
  const int runs = setup.shrink == 1 ? 9 : 1;
  Daemon daemon(setup.directory);
  std::ofstream(daemon.home() / "hello.c") << kHello;
  const auto [openWhole, openBare] = timeHello(daemon, "openmpi", runs);
  const auto [mpichWhole, mpichBare] = timeHello(daemon, "mpich", runs);
  return {{"Open MPI hello, submit to finished, ms", "", openWhole},
          {"  more than its mpirun alone, ms", "under 1000", openWhole - openBare},
          {"MPICH hello, submit to finished, ms", "", mpichWhole},
          {"  more than its mpirun alone, ms", "under 1000", mpichWhole - mpichBare}};
}

}  // namespace rota::bench
