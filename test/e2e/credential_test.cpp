// Who gets in over TCP, and remote clients.

#include <fcntl.h>
#include <net/if.h>
#include <openssl/obj_mac.h>
#include <openssl/ssl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "rpc/server/authority.h"
#include "rpc/tcp_socket.h"
#include "rpc/tls/bundle.h"
#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

class Credentials : public ControllerTest {
 protected:
  std::int64_t position() const { return json({"status"})["position"].number(); }

  /// Runs `rota` over TLS.
  Result as(const Path& file, const Words& arguments) {
    connectWith(file);
    Result result = rota(arguments);
    connectLocally();
    return result;
  }

  void expectRefused(const Path& file, int code, const Words& parts) {
    const std::int64_t before = position();
    EXPECT_TRUE(fails(as(file, {"submit", "--", "true"}), code, parts));
    EXPECT_EQ(position(), before);
  }

  Result join(const Path& file) const {
    return Child(agentInvocation("n1", {"--credential", file})).finish();
  }

  /// A bundle's key, certificate and CA.
  static Words partsOf(const std::string& bundle) {
    const std::size_t own = bundle.find("-----BEGIN CERT");
    const std::size_t authority = bundle.rfind("-----BEGIN CERT");
    return {bundle.substr(0, own), bundle.substr(own, authority - own), bundle.substr(authority)};
  }

  /// `openssl s_client` with these flags, until the controller hangs up.
  Result openssl(const Words& flags) const {
    Invocation client = invocation(Words{"", "s_client", "-quiet", "-connect", address()} + flags);
    client.words[0] = "/usr/bin/openssl";
    return Child(client).finish();
  }
};

bool isClosed(const kj::AutoCloseFd& socket) {
  char byte = 0;
  const ssize_t count = recv(socket.get(), &byte, 1, 0);
  return count == 0 || (count < 0 && errno != EAGAIN);
}

TEST_F(Credentials, ADefaultInstallListensOnLoopbackAlone) {
  Words listening;
  std::string descriptors;
  for (const auto& entry :
       std::filesystem::directory_iterator(concat("/proc/", controller->pid(), "/fd"))) {
    std::error_code closed;
    descriptors += std::filesystem::read_symlink(entry, closed);
  }
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    for (const std::string& line : linesOf(local::readFile(table).value_or(""))) {
      std::istringstream stream(line);
      const Words cells{std::istream_iterator<std::string>(stream), {}};
      if (descriptors.find("socket:[" + cells.at(9) + "]") != std::string::npos) {
        listening.push_back(cells.at(1).substr(0, cells.at(1).find(':')));
      }
    }
  }
  EXPECT_EQ(listening, (Words{"0100007F", "0100007F"}));
  EXPECT_TRUE(address().starts_with("127.0.0.1:"));
}

TEST_F(Credentials, ATakenPortIsAnErrorUnlessItWasPicked) {
  const std::string before = address();
  killController();
  const kj::AutoCloseFd squatter = listenOn(Address::parse(before));
  spawnController({"--listen", before});
  EXPECT_TRUE(fails(controller->finish(), 1, {"cannot listen on " + before, "in use"}));
  startController();
  EXPECT_NE(address(), before);
  EXPECT_TRUE(mentions(controller->err(), {"picking another"}));
  EXPECT_TRUE(fails(run({"rotad", "--listen", "7450"}), 2, {"--listen", "HOST:PORT"}));
}

TEST_F(Credentials, TheCallerIsWhoTheCredentialSaysAlsoAfterARestart) {
  const Path ada = credential("ada", {"--user", "ada"});
  const Path boss = credential("boss", {"--user", "boss", "--admin"});
  restartController();
  EXPECT_EQ(Json(as(ada, {"status", "--json"}).out).fields("user admin"), "ada false");
  EXPECT_EQ(Json(as(boss, {"status", "--json"}).out).fields("user admin"), "boss true");
  const std::string job = submit("true", {"--suspend"});
  EXPECT_TRUE(fails(as(ada, {"kill", job}), 1, {"belongs to"}));
  for (const Words& command : std::vector<Words>{{"credential", "create", "--user", "root"},
                                                 {"credential", "revoke", "--user", "boss"},
                                                 {"credential", "list"},
                                                 {"node", "drain", "any"}}) {
    EXPECT_TRUE(fails(as(ada, command), 1, {"only an admin"}));
  }
  EXPECT_EQ(as(boss, {"kill", job}).code, 0);
  EXPECT_TRUE(mentions(as(boss, {"credential", "revoke", "--user", "boss"}).out, {"revoked"}));
  EXPECT_EQ(json({"credential", "list"}).each("name role revoked"),
            (Words{"ada user false", "boss admin true"}));
}

TEST_F(Credentials, NoKeyIsInEventsOrMessages) {
  const Path ada = credential("ada", {"--user", "ada"});
  ASSERT_EQ(as(ada, {"status"}).code, 0);
  const std::string key = linesOf(read("ada.pem")).at(2);
  const std::string told = ok({"events", "--json"}) + controller->err();
  EXPECT_TRUE(mentions(told, {"AuthorityCreated", "CredentialIssued"}));
  EXPECT_FALSE(mentions(told, {key}) || mentions(told, {"PRIVATE KEY"}));
}

TEST_F(Credentials, BadRequestsAreRefusedAndLogNothing) {
  const std::int64_t before = position();
  const Words create{"credential", "create"};
  EXPECT_TRUE(fails(rota(create), 2, {"--user", "--node"}));
  EXPECT_TRUE(fails(rota(create + Words{"--node", "n", "--admin"}), 2, {"cannot be an admin"}));
  EXPECT_TRUE(fails(rota(create + Words{"--node", "a b"}), 2, {"name"}));
  EXPECT_TRUE(fails(rota(create + Words{"--user", "0"}), 2, {"is a number"}));
  EXPECT_TRUE(fails(rota(create + Words{"--user", "a", "--lifetime", "0"}), 2, {"lifetime"}));
  EXPECT_TRUE(fails(rota({"credential", "revoke"}), 2, {"SERIAL"}));
  EXPECT_TRUE(fails(rota({"credential", "revoke", "abcd"}), 1, {"abcd"}));
  EXPECT_EQ(position(), before);
}

TEST_F(Credentials, APeerWithoutACertificateIsRefused) {
  const std::int64_t before = position();
  EXPECT_TRUE(mentions(openssl({}).err, {"certificate required"}));
  EXPECT_TRUE(mentions(openssl({"-tls1_2"}).err, {"protocol version"}));
  awaitMessage(*controller, "peer did not return a certificate");
  EXPECT_EQ(position(), before);
  expectRefused("", 2, {"needs a credential", "ROTA_CREDENTIAL"});
}

TEST_F(Credentials, ADamagedFileIsNamed) {
  const Words ada = partsOf(ok({"credential", "create", "--user", "ada"}));
  const Words bob = partsOf(ok({"credential", "create", "--user", "bob"}));
  for (const auto& [content, cause] :
       std::map<std::string, std::string>{{"", "lacks a key"},
                                          {ada[1] + ada[2], "lacks a key"},
                                          {ada[0] + ada[1], "CA's certificate"},
                                          {ada[0] + bob[1] + bob[2], "its key is not that of"}}) {
    write("bad.pem", content);
    expectRefused(work / "bad.pem", 2, {"bad.pem", cause});
  }
  expectRefused(work, 2, {"Is a directory"});
}

TEST_F(Credentials, AnotherCasIsRefusedEvenWithAGoodSerialAndIssuersName) {
  const Words ada = partsOf(ok({"credential", "create", "--user", "ada", "--admin"}));
  const std::string homeId =
      tls::subjectOf(*tls::Pem::parse(ada[2]).certificates[0], NID_commonName);
  const Words foreign = partsOf(
      Authority::create(homeId).issue({.serial = json({"credential", "list"}).fields("0.serial"),
                                       .role = CredentialRole::admin,
                                       .name = "ada",
                                       .expiresAt = 4'000'000'000 * kSecond}));
  write("foreign.pem", foreign[0] + foreign[1] + foreign[2]);
  expectRefused(work / "foreign.pem", 1, {"not the controller that issued"});
  EXPECT_TRUE(fails(join(work / "foreign.pem"), 1, {"not the controller that issued"}));
  write("mixed.pem", foreign[0] + foreign[1] + ada[2]);
  expectRefused(work / "mixed.pem", 1, {"another CA signed it"});
}

TEST_F(Credentials, ANodesIsNoUsersAndTheReverse) {
  const Path node = credential("n1", {"--node", "n1"});
  const Path admin = credential("ada", {"--user", "ada", "--admin"});
  expectRefused(node, 1, {"a node's credential, not a user's"});
  const std::int64_t before = position();
  EXPECT_TRUE(fails(join(admin), 1, {"a user's credential, not a node's"}));
  EXPECT_EQ(position(), before);
}

TEST_F(Credentials, AUsersCannotPassForTheControllers) {
  const Path impostor = credential("impostor", {"--user", tls::kControllerName});
  const Path ada = credential("ada", {"--user", "ada"});
  Invocation server = invocation(
      {"", "s_server", "-www", "-accept", "127.0.0.1:0", "-cert", impostor, "-key", impostor});
  server.words[0] = "/usr/bin/openssl";
  const Child listener(server);
  listener.awaitOutput("ACCEPT ");
  connectWith(ada, linesOf(listener.out()).back().substr(std::string("ACCEPT ").size()));
  EXPECT_TRUE(fails(rota({"status"}), 1, {"not the controller that issued", "purpose"}));
}

TEST_F(Credentials, RevokingClosesConnectionsAndRefusesNewOnes) {
  const Path ada = credential("ada", {"--user", "ada"});
  const std::string serial = json({"credential", "list"}).fields("0.serial");
  const Path second = credential("second", {"--user", "ada"});
  startAgent("n1");
  connectWith(ada);
  Child watcher = start({"events", "-f"});
  watcher.awaitOutput("n1");
  connectLocally();

  EXPECT_EQ(ok({"credential", "revoke", serial}), "revoked " + serial + " of user ada\n");
  EXPECT_EQ(watcher.finish().code, 1);
  EXPECT_TRUE(mentions(watcher.err(), {"revoked"}));
  EXPECT_EQ(as(second, {"status"}).code, 0);
  ok({"credential", "revoke", "--node", "n1"});
  EXPECT_TRUE(fails(agents.at("n1")->finish(), 1, {"revoked", "--node n1"}));
  awaitNode("n1", "unreachable");

  restartController();
  expectRefused(ada, 1, {"it has been revoked", "--user ada"});
  EXPECT_TRUE(mentions(ok({"credential", "list"}), {serial, "revoked", "valid"}));
}

TEST_F(Credentials, ExpiryClosesConnectionsAndRefusesNewOnes) {
  setFault("clock", "0");
  restartController();
  const Path ada = credential("ada", {"--user", "ada", "--lifetime", "1h"});
  connectWith(ada);
  Child watcher = start({"events", "-f"});
  watcher.awaitOutput("ada");
  connectLocally();
  setFault("clock", "7200");
  EXPECT_EQ(watcher.finish().code, 1);
  EXPECT_TRUE(mentions(watcher.err(), {"expired"}));
  expectRefused(ada, 1, {"it has expired"});
}

TEST_F(Credentials, StrangersWhoSayNothingOrNonsenseKeepNobodyOut) {
  const Path ada = credential("ada", {"--user", "ada"});
  const Address listen = Address::parse(address());
  const std::int64_t before = position();
  std::vector<kj::AutoCloseFd> strangers(600);
  std::ranges::generate(strangers, [&] { return connectTo(listen, 10s); });
  ASSERT_TRUE(local::writeAll(local::Fd(dup(strangers.back())), "GET / HTTP/1.0\r\n\r\n"));
  EXPECT_EQ(as(ada, {"status"}).code, 0);
  EXPECT_TRUE(isClosed(strangers.front()));
  until("the end of every handshake", [&] { return std::ranges::all_of(strangers, isClosed); });
  EXPECT_EQ(position(), before);
}

TEST_F(Credentials, StrangersWhoLeaveTheirHandshakesUnfinishedOnlyDelayOthers) {
  const Path ada = credential("ada", {"--user", "ada"});
  const Address listen = Address::parse(address());
  const tls::Owned<SSL> ssl = tls::Bundle(ada).connectAsUser();
  BIO* sent = BIO_new(BIO_s_mem());
  SSL_set_bio(ssl.get(), BIO_new(BIO_s_mem()), sent);
  SSL_do_handshake(ssl.get());
  char* hello = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(sent, &hello));
  std::vector<kj::AutoCloseFd> strangers;
  while (strangers.size() < 300) {
    const int stranger = strangers.emplace_back(connectTo(listen, 10s));
    ASSERT_TRUE(local::writeAll(local::Fd(dup(stranger)), {hello, size}));
  }
  EXPECT_EQ(as(ada, {"status"}).code, 0);
}

TEST_F(Credentials, AnAddressWithoutAControllerExitsWith3) {
  const Path ada = credential("ada", {"--user", "ada"});
  connectWith(ada, json({"status"}).fields("http"));
  EXPECT_TRUE(fails(rota({"status"}), 3, {"cannot reach the controller at", "ROTA_ADDRESS"}));
  EXPECT_EQ(rota({"status", "--home", home}).code, 0);
  connectWith(ada, "head");
  EXPECT_TRUE(fails(rota({"status"}), 2, {"HOST:PORT"}));
  connectWith(ada);
  killController();
  EXPECT_TRUE(fails(rota({"status"}), 3, {"Connection refused"}));
}

TEST_F(Credentials, AKilledRemoteClientsDemandIsGoneAtOnce) {
  connectWith(credential("ada", {"--user", "ada"}));
  submit("true", {"--resource", "fpga=1"});
  Child client = start({"run", "--array", "1-10000", "--resource", "fpga=1", "--", "true"});
  const auto demandIs = [this](const char* pods) {
    return [=, this] { return json({"demand"}).each("infeasible") == Words{pods}; };
  };
  until("its demand", demandIs("10001"));
  const auto killed = Steady::now();
  client.signal(SIGKILL);
  until("the end of its demand", demandIs("1"));
  EXPECT_LT(Steady::now() - killed, 10s);
  EXPECT_EQ(show("2").fields("state reason"), "killed ClientGone");
}

/// In a network namespace of its own, since a proxy's kernel would answer for a silent peer.
class SlowSilentClients : public SiteTest {
 protected:
  void SetUp() override {
    if (unshare(CLONE_NEWNET) != 0) {
      GTEST_SKIP() << "a network namespace needs root, with CAP_SYS_ADMIN";
    }
    setLoopback(true);
    startController();
  }

  ~SlowSilentClients() override { setns(outside_.get(), CLONE_NEWNET); }

  static void setLoopback(bool up) {
    ifreq request{};
    std::strcpy(request.ifr_name, "lo");
    request.ifr_flags = up ? IFF_UP : 0;
    const local::Fd control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ASSERT_EQ(ioctl(control.get(), SIOCSIFFLAGS, &request), 0);
  }

 private:
  local::Fd outside_ = local::openFile("/proc/self/ns/net", O_RDONLY);
};

TEST_F(SlowSilentClients, HaveTheirGraceToComeBack) {
  const std::string job = "echo up; " + kUntilReleased;
  const Path other = credential("nobody", {"--user", "nobody"});
  connectWith(credential("root", {"--user", "root"}));
  Child returns = start({"run", "--", "sh", "-c", job});
  returns.awaitOutput("up");
  connectWith(other);
  Child vanishes = start({"run", "--", "sh", "-c", job});
  vanishes.awaitOutput("up");
  connectLocally();

  setLoopback(false);
  vanishes.signal(SIGKILL);
  awaitMessage(*controller, "a client of root has fallen silent");
  awaitMessage(*controller, "a client of nobody has fallen silent");
  setLoopback(true);
  EXPECT_EQ(rota({"wait", "2", "--for", "killed", "--timeout", "45s"}).code, 124);
  await("2", "killed");
  EXPECT_EQ(rota({"wait", "1", "--for", "killed", "--timeout", "5s"}).code, 124);
  release();
  EXPECT_EQ(returns.finish(), (Result{0, "up\n", ""}));
}

}  // namespace
}  // namespace rota::e2e
