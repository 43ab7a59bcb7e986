// Ports, and the endpoints other than ssh.

#include "test/e2e/harness/endpoint_fixture.h"
#include "test/e2e/harness/isolation.h"

namespace rota::e2e {
namespace {

/// Prints the status, any cookie, and the body.
constexpr const char* kFetchScript = R"(
import http.client, sys
port, method, path, body, *headers = sys.argv[1:]
server = http.client.HTTPConnection("127.0.0.1", int(port))
server.request(method, path, body or None, dict(header.split(": ") for header in headers))
reply = server.getresponse()
print(reply.status, reply.getheader("Set-Cookie", "-"), reply.read().decode(), sep="\n")
)";

class Endpoints : public EndpointTest {
 protected:
  Words fetch(const std::string& port, const std::string& path, const Words& headers = {},
              const std::string& body = "") const {
    const Result result = run(Words{"/usr/bin/python3", "-c", kFetchScript, port,
                                    body.empty() ? "GET" : "POST", path, body} +
                              headers);
    EXPECT_EQ(result.code, 0) << result;
    return linesOf(result.out) + Words(3);
  }

  std::string portsOf(const std::string& node) const {
    return events().where("type", "NodeJoined").where("node", node).each("info.ports").back();
  }
};

TEST_F(Endpoints, ANamedPortRunsWhileTheJobsProgramListens) {
  startController();
  write("page", "served");
  const std::string job = submit("echo $ROTA_PORT_API >port; " + kUntilReleased +
                                     "; python3 -m http.server -b 127.0.0.1 $ROTA_PORT_API & "
                                     "echo $! >pid; exec sleep 600",
                                 {"--endpoint", "api"});
  const std::string port = lineIn("port");
  awaitEndpoint(job, "e-1-api", "state message", "pending nothing listens on localhost:" + port);
  release();
  EXPECT_EQ(json({"endpoint", "add", job, "api", "--wait"}).each("state url token"),
            Words{concat("running http://localhost:", port, "/ ")});
  EXPECT_EQ(fetch(port, "/page")[2], "served");

  // One that is added later names its port.
  EXPECT_TRUE(mentions(ok({"endpoint", "add", job, "web:" + port, "--wait"}),
                       {"e-1-web", "running", port}));
  local::killProcess(processIn("pid"));
  awaitEndpoint(job, "e-1-api", "state", "pending");
  ok({"kill", job});
  await(job, "killed");
  EXPECT_EQ(json({"endpoint", "list", job}).each("state url"), (Words{"stopped ", "stopped "}));
}

TEST_F(Endpoints, AMissingOrCrashingProgramIsAProblemAndLeavesTheJobAlone) {
  startController();
  env["PATH"] = work;
  write("tensorboard", "#!/bin/sh\necho private words; exit 3\n");
  permissions(work / "tensorboard", std::filesystem::perms::owner_all);
  ok({"submit", "--endpoint", "tensorboard", "--", "/bin/sleep", "600"});
  EXPECT_TRUE(fails(rota({"endpoint", "add", "1", "jupyter", "--wait"}), 1,
                    {"jupyter-lab is not on the pod's PATH"}));
  const std::string problem = "tensorboard exited with code 3; its output is in ";
  awaitEndpoint("1", "e-1-tensorboard", "state message", "pending " + problem);
  const std::string message = endpoint("1", "e-1-tensorboard").fields("message");
  EXPECT_EQ(local::readFile(message.substr(problem.size())), "private words\n");
  EXPECT_FALSE(mentions(everythingTold("1"), {"private words"}));
  EXPECT_EQ(show("1").fields("state"), "running");

  ok({"submit", "--", "/bin/sleep", "600"});
  EXPECT_TRUE(fails(rota({"endpoint", "add", "2", "jupyter", "--directory", "gone", "--wait"}), 1,
                    {"no directory", "gone"}));
}

TEST_F(Endpoints, ALongProblemIsClipped) {
  startController();
  std::string directory = "gone";
  while (directory.size() < 900) {
    directory += "/deeper";
  }
  const std::string job = submit(kSleeper);
  ok({"endpoint", "add", job, "jupyter", "--directory", directory});
  awaitEndpoint(job, "e-1-jupyter", "message", "no directory");
  const std::string message = endpoint(job, "e-1-jupyter").fields("message");
  EXPECT_EQ(message.substr(512), "...");
}

TEST_F(Endpoints, AWaitSaysWhyWithoutATerminal) {
  startController();
  const Child ssh = start({"ssh", submit(kSleeper, {"--suspend"}), "--", "true"});
  awaitMessage(ssh, "waiting for job 1, which is paused");
}

TEST_F(Endpoints, AnotherAccountsListenerIsNotTakenForTheProgram) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "acting as two users needs root";
  }
  startController();
  // A program that is slow to start: it only tells its port.
  write("tensorboard", "#!/bin/sh\nfor last; do :; done; echo ${last#*=} >port; exec sleep 600\n");
  permissions(work / "tensorboard", std::filesystem::perms::owner_all);
  env["PATH"] = concat(work.string(), ":", env["PATH"]);
  const std::string job = submit(kSleeper, {"--endpoint", "tensorboard"});
  const Words server{"/usr/bin/python3", "-uc", R"(
import socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
for count in range(3):
    listener.accept()[0].close()
    print("probed", count)
while True:
    listener.accept()[0].close()
)",
                     lineIn("port")};
  {
    const Child stranger({.words = server, .env = {}, .directory = "/", .account = "nobody"});
    stranger.awaitOutput("probed 1");
    EXPECT_EQ(endpoint(job, "e-1-tensorboard").fields("state"), "pending");
  }
  Json board("{}");
  {
    const Child own({.words = server, .env = {}, .directory = "/"});
    awaitOpen(job, "e-1-tensorboard");
    board = endpoint(job, "e-1-tensorboard");
  }
  const Child stranger({.words = server, .env = {}, .directory = "/", .account = "nobody"});
  stranger.awaitOutput("probed 0");
  EXPECT_EQ(fetch(board.fields("port"), "/?token=" + board.fields("token"))[0], "502");
}

TEST_F(Endpoints, OnlyTheOwnerAndAdminsSeeTheToken) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "acting as two users needs root";
  }
  sharePrograms();
  startController();
  env["PATH"] = work;
  account = "nobody";
  ok({"submit", "--endpoint", "jupyter", "--", "/bin/sleep", "600"});
  await("1", "running");
  const std::string token = endpoint("1", "e-1-jupyter").fields("token");
  EXPECT_EQ(token.size(), 32);
  account = "daemon";
  EXPECT_EQ(endpoint("1", "e-1-jupyter").fields("token"), "");
  account = "";
  EXPECT_EQ(endpoint("1", "e-1-jupyter").fields("token"), token);
}

TEST_F(Endpoints, ABadRequestIsRefusedWithItsCause) {
  startController();
  const std::string job = submit(kSleeper);
  const auto add = [&](const Words& words) { return rota(Words{"endpoint", "add", job} + words); };
  EXPECT_TRUE(fails(add({"jupiter"}), 2, {"did you mean \"jupyter\""}));
  EXPECT_TRUE(fails(add({"api:99999"}), 2, {"99999"}));
  EXPECT_TRUE(fails(add({"a b:8000"}), 2, {"name"}));
  EXPECT_TRUE(fails(add({"jupyter", "--role", "ps"}), 2, {"no role \"ps\""}));
  EXPECT_EQ(ok({"endpoint", "list", job, "--json"}), "[]\n");
}

TEST_F(Endpoints, EachDaemonHasItsOwnPortsAndKeepsThem) {
  const Isolation alone("localhost");  // Another test's daemon could take a range that is free.
  startController({"--no-local-node"});
  startAgent("n1");
  startAgent("n2");
  const std::string first = portsOf("n1");
  EXPECT_NE(portsOf("n2"), first);
  EXPECT_EQ(Json(first).fields("count"), "1000");

  // A node that was last on this range finds another, and then stays there.
  killAgent("n2");
  std::filesystem::copy_file(root / "agent-n1/node/ports", root / "agent-n2/node/ports",
                             std::filesystem::copy_options::overwrite_existing);
  startAgent("n2");
  const std::string second = portsOf("n2");
  EXPECT_NE(second, first);
  killAgent("n1");
  killAgent("n2");
  startAgent("n2");
  EXPECT_EQ(portsOf("n2"), second);
}

TEST_F(Endpoints, AFlagChoosesThePorts) {
  for (const char* bad : {"9000", "9001-9000", "80-90", "9000-70000", "a-b"}) {
    EXPECT_TRUE(fails(run({"rotad", "--home", home, "--ports", bad}), 2, {"--ports"})) << bad;
  }
  startController({"--ports", "9731-9731"});
  EXPECT_EQ(ok({"run", "--endpoint", "api", "--", "printenv", "ROTA_PORT_API"}), "9731\n");
}

class SlowEndpoints : public Endpoints {
 protected:
  void SetUp() override {
    NEED_PROGRAM(testPrograms() / "py/bin/jupyter-lab");
    NEED_PROGRAM(testPrograms() / "py/bin/tensorboard");
    startController();
    env["PATH"] = concat((testPrograms() / "py/bin").string(), ":", env["PATH"]);
    // Jupyter runs npm if there is one, and TensorBoard loads TensorFlow. Neither may ask outside.
    env["npm_config_update_notifier"] = "false";
    env["NO_GCE_CHECK"] = "true";
    std::filesystem::create_directory(work / directory);
  }

  void expectHidden(const std::string& token) const {
    EXPECT_EQ((everythingTold("1") + everyProcessShows()).find(token), std::string::npos);
  }

  const std::string directory = "it's \"$(here)\" 100%";
};

TEST_F(SlowEndpoints, JupyterTakesTheTokenAndComesBackAfterACrash) {
  write(directory + "/notes.txt", "");
  std::filesystem::create_directory(work / ".jupyter");
  write(".jupyter/jupyter_server_config.py", "c.IdentityProvider.token = ''");
  write(".jupyter/jupyter_lab_config.py", "c.IdentityProvider.token = ''");
  const std::string job = submit("env; " + kSleeper);
  Json jupyter = json({"endpoint", "add", job, "jupyter", "--directory", directory, "--wait"})["0"];
  const std::string token = jupyter.fields("token");
  std::string port = jupyter.fields("port");
  EXPECT_EQ(jupyter.fields("url"), concat("http://localhost:", port, "/?token=", token));
  EXPECT_EQ(fetch(port, "/api/contents")[0], "403");
  EXPECT_EQ(fetch(port, "/api/contents?token=wrong")[0], "403");
  EXPECT_TRUE(mentions(fetch(port, "/api/contents?token=" + token)[2], {"notes.txt"}));
  EXPECT_EQ(fetch(port, "/api/kernels", {"Authorization: token " + token}, "{}")[0], "201");
  const ProcessId kernel = processWith("ipykernel");
  EXPECT_TRUE(
      mentions(*local::readFile(concat("/proc/", kernel.pid, "/environ")), {"ROTA_JOB_ID=1"}));
  expectHidden(token);

  local::killProcess(processWith("jupyter-lab"));
  awaitEndpoint(job, "e-1-jupyter", "state message", "pending jupyter-lab was killed by SIGKILL");
  awaitOpen(job, "e-1-jupyter");
  port = endpoint(job, "e-1-jupyter").fields("port");
  EXPECT_EQ(fetch(port, "/api/contents?token=" + token)[0], "200");

  const ProcessId server = processWith("jupyter-lab");
  ok({"kill", job});
  await(job, "killed");
  EXPECT_FALSE(isAlive(server) || isAlive(kernel));
}

TEST_F(SlowEndpoints, TensorBoardIsBehindALogin) {
  write("train.py", R"(
import sys
from tensorboard.summary import Writer
writer = Writer(sys.argv[1] + "/first")
writer.add_scalar("loss", 0.25, step=7)
writer.close()
)");
  const Result written = run({testPrograms() / "py/bin/python", "train.py", directory});
  ASSERT_EQ(written.code, 0) << written;
  const std::string job = submit("env; " + kSleeper);
  const Json board =
      json({"endpoint", "add", job, "tensorboard", "--directory", directory, "--wait"})["0"];
  const std::string token = board.fields("token");
  const std::string port = board.fields("port");
  for (const char* path : {"/", "/data/runs", "/?token=", "/?token=wrong"}) {
    EXPECT_EQ(fetch(port, path)[0], "403") << path;
  }
  EXPECT_EQ(
      fetch(port, "/", {"Authorization: Bearer wrong", concat("Cookie: rota-", port, "=")})[0],
      "403");
  EXPECT_EQ(fetch(port, "data/runs?token=" + token)[0], "400");

  const Words page = fetch(port, "/?token=" + token);
  EXPECT_EQ(page[0], "200");
  EXPECT_TRUE(mentions(page[1], {"HttpOnly"}) && !mentions(page[1], {token})) << page[1];
  const std::string cookie = "Cookie: a=b; " + page[1].substr(0, page[1].find(';'));
  until("the run", [&] { return fetch(port, "/data/runs", {cookie})[2] == "[\"first\"]"; });
  until("its loss", [&] {
    const Words reply =
        fetch(port, "/data/plugin/scalars/scalars_multirun",
              {"Authorization: Bearer " + token, "Content-Type: application/x-www-form-urlencoded"},
              "tag=loss&runs=first");
    return static_cast<bool>(mentions(reply[2], {"7, 0.25"}));
  });
  expectHidden(token);

  // Its own port is no secret, and gives nothing.
  const std::string command =
      *local::readFile(concat("/proc/", processWith("--logdir").pid, "/cmdline"));
  const std::string own = concat(std::stoi(command.substr(command.rfind("--port=") + 7)));
  EXPECT_EQ(fetch(own, "/")[0], "404");
  EXPECT_EQ(fetch(own, "/data/runs")[0], "404");
}

}  // namespace
}  // namespace rota::e2e
