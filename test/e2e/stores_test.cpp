// Object stores, mounted and copied, and their secrets.

#include <unistd.h>

#include <csignal>

#include "test/e2e/data_site.h"
#include "test/e2e/harness/programs.h"

namespace rota::e2e {
namespace {

const std::string kMountsBucket = "mounts: [{path: /rota-store, store: 'blob:bucket'}]\n";

/// Has a server, whose secret is `blob`. Under root, the jobs are another account's.
class StoreSite : public DataSite {
 protected:
  void begin() {
    sharePrograms();
    startWith("allowMounts: {stores: true}");
    if (geteuid() == 0) {
      account = "nobody";
    }
  }

  /// The URL that the server has printed.
  std::string awaitUrl() const {
    std::string said;
    until("the store's server", [&] {
      said = server->out() + server->err();
      said.erase(0, said.find("http://127.0.0.1:"));
      return said.find('\n') != std::string::npos || server->hasEnded();
    });
    return said.substr(0, said.find_first_not_of("0123456789", said.find(':', 5) + 1));
  }

  void aPsWritesAndAWorkerReads() {
    const std::string job = submitFile(kMountsBucket + R"(
roles:
  ps:
    command: mkdir -p /rota-store/run; seq 30000 >/rota-store/run/new; mv /rota-store/run/new
      /rota-store/run/model
  worker:
    command: until [ -e /rota-store/run/model ]; do sleep 0.05; done; cat /rota-store/run/model
)");
    await(job, "finished");
    EXPECT_EQ(ok({"logs", job, "--pod", "worker-0"}), sequence(1, 30000));
    expectNoCredential(job);
  }

  void aFolderGoesOutAndBack() {
    ASSERT_EQ(sh(R"(mkdir -p 'set 1/a/b' && cd 'set 1' && seq 200000 >a/b/big && : >empty &&
                    head -c 5000 /dev/urandom >'-it'\''s $(odd) 100%é' && ln -s a/b/big link)")
                  .code,
              0);
    await(submitFile("copy: [{from: set 1, to: 'blob:bucket/a copy'}]"), "finished");
    const std::string back = submitFile("copy: [{from: 'blob:bucket/a copy', to: back/here}]");
    await(back, "finished");
    EXPECT_EQ(sh("diff -r --no-dereference 'set 1' back/here"), (Result{0, "", ""}));
    expectNoCredential(back);
  }

  /// Returns what `why` says.
  std::string failureOf(const std::string& file) {
    const std::string job = submitFile(file);
    await(job, "failed");
    expectNoCredential(job);
    return ok({"why", job});
  }

  void expectNoCredential(const std::string& job, std::string text = "") {
    text += ok({"show", job, "--json"}) + ok({"why", job}) + ok({"events", "--json"}) +
            ok({"secret", "list", "--json"}) + controller->err();
    const Result logs = rota({"logs", job});
    text += logs.out + logs.err;
    for (const std::string& credential : credentials) {
      EXPECT_FALSE(mentions(text, {credential}));
    }
  }

  std::unique_ptr<Child> server;
  Words credentials;
};

/// rclone's own WebDAV server, on the folder `served`.
class Stores : public StoreSite {
 protected:
  void SetUp() override {
    begin();
    REQUIRE_FEATURE("copies");
    // Without root, a host may keep /dev/fuse to itself.
    if (access("/dev/fuse", W_OK) != 0) {
      GTEST_SKIP() << "this needs /dev/fuse";
    }
    REQUIRE_FEATURE("stores");
    ASSERT_EQ(sh("mkdir -p served/bucket; echo given >served/bucket/given").code, 0);
    credentials = {"user-4f1c9a", linesOf(sh("rclone obscure word-77d0e2").out).at(0)};
    server = std::make_unique<Child>(
        Invocation{{"/bin/sh", "-c",
                    "exec rclone serve webdav served --addr 127.0.0.1:0 --dir-cache-time 0s "
                    "--user user-4f1c9a --pass word-77d0e2"},
                   env,
                   work,
                   account});
    settings = concat("type=webdav\nurl=", awaitUrl(), "\nuser=", credentials[0],
                      "\npass=", credentials[1], "\n");
    ASSERT_EQ(setSecret({"blob"}, settings).code, 0);
  }

  /// The shim of the pod that wrote "pid", and all below it.
  std::vector<local::Process> podProcesses() const {
    const ProcessId shim = parentOf(processIn("pid"));
    return local::treesOf(local::allProcesses(), [&](const auto& one) { return one.id == shim; });
  }

  std::string settings;
};

TEST_F(Stores, APsWritesAndAWorkerReads) { aPsWritesAndAWorkerReads(); }

TEST_F(Stores, ADataJobCopiesAFolderOutAndBack) { aFolderGoesOutAndBack(); }

TEST_F(Stores, PodsStageInToOnePlaceAndStageOut) {
  await(submitFile(R"(
replicas: 2
stageIn: [{from: 'blob:bucket/given', to: in/file}]
command: cat in/file >out$ROTA_RANK; until [ -s out0 -a -s out1 ]; do sleep 0.01; done
stageOut: [{from: out1, to: 'blob:bucket/results/'}]
)"),
        "finished");
  EXPECT_EQ(read("served/bucket/results/out1"), "given\n");
}

TEST_F(Stores, WhatAStoppedPodWroteIsUploadedBeforeItsEnd) {
  const std::string job = submitFile(kMountsBucket + R"(
command: trap 'seq 500000 >/rota-store/checkpoint; exit' TERM;
  echo $$ >pid; while :; do sleep 0.01; done
)");
  std::string visible;
  int rclones = 0;
  for (const local::Process& process : podProcesses()) {
    const auto part = [&](const char* name) {
      return local::readFile(concat("/proc/", process.id.pid, "/", name)).value_or("");
    };
    visible += part("environ") + part("cmdline");
    if (part("comm") == "rclone\n") {
      ++rclones;
      EXPECT_TRUE(mentions(part("status"), {concat("Uid:\t", linesOf(sh("id -u").out)[0], "\t")}));
    }
  }
  EXPECT_EQ(rclones, 1);
  ok({"kill", job});
  await(job, "killed");
  EXPECT_TRUE(read("served/bucket/checkpoint") == sequence(1, 500000));
  expectNoCredential(job, visible);
}

TEST_F(Stores, NothingStaysAfterAKilledShim) {
  const std::string job = submitFile(kMountsBucket + "retryLost: false\ncommand: " + kSleeper);
  const auto processes = podProcesses();
  EXPECT_FALSE(mentions(local::readFile("/proc/self/mountinfo").value(), {root}));
  local::killProcess(processes.at(0).id);
  await(job, "failed");
  for (const local::Process& process : processes) {
    EXPECT_FALSE(isAlive(process.id));
  }
  account.clear();
  until("the cache's removal", [&] { return sh("find ../home -name .storage").out.empty(); });
}

using SlowStores = Stores;

TEST_F(SlowStores, AFailedUploadFailsThePod) {
  const std::string why =
      failureOf(kMountsBucket + "command: chmod 555 served/bucket; echo x >/rota-store/x\n");
  sh("chmod 755 served/bucket");
  EXPECT_TRUE(mentions(why, {"cannot upload what was written to \"blob:bucket\"", "rclone: "}));
}

TEST_F(SlowStores, AnUploadThatFailsAtAStopIsTold) {
  const std::string job = submitFile(kMountsBucket + R"(
command: trap 'chmod 555 served/bucket; echo x >/rota-store/x; exit' TERM;
  echo $$ >pid; while :; do sleep 0.01; done
)");
  lineIn("pid");
  ok({"kill", job});
  await(job, "killed");
  sh("chmod 755 served/bucket");
  EXPECT_TRUE(mentions(show(job).fields("pods.0.message"), {"killed", "cannot upload"}));
}

TEST_F(Stores, RunSaysWhyStageOutFailed) {
  write("job.yaml", "command: 'true'\nstageOut: [{from: absent, to: 'blob:bucket'}]\n");
  EXPECT_TRUE(fails(rota({"run", "job.yaml"}), 1, {"cannot copy \"absent\"", "No such file"}));
}

TEST_F(SlowStores, RanksStartOnceAStageInLongerThanTheStartDeadlineIsDone) {
  NEED_PROGRAM("/usr/bin/mpirun.openmpi");
  server->signal(SIGSTOP);
  const std::string job = submitFile(R"(
framework: openmpi
replicas: 2
startDeadline: 3s
stageIn: [{from: 'blob:bucket/given', to: staged}]
command: mpirun.openmpi cat staged
)");
  // A later job's deadline has passed, and so has this one's.
  failureOf(kMountsBucket + "command: 'true'\nstartDeadline: 3s\n");
  server->signal(SIGCONT);
  await(job, "finished");
  EXPECT_EQ(ok({"logs", job}), "given\ngiven\n");
  EXPECT_EQ(show(job).fields("pods.0.attempt"), "1");
}

TEST_F(Stores, ADaemonsResultsAreCopiedOutAndCount) {
  const std::string roles = R"(
roles:
  lead: {command: 'touch result; until [ -e made ]; do sleep 0.01; done; rm made'}
  helper: {daemon: true, command: "trap 'echo late >result; exit' TERM; touch made; sleep 600 & wait"}
)";
  const std::string job = submitFile("stageOut: [{from: result, to: 'blob:bucket/late'}]" + roles);
  await(job, "finished");
  await(submitFile("copy: [{from: 'blob:bucket/late', to: back}]"), "finished");
  EXPECT_EQ(read("back"), "late\n");

  // Once the lead has copied it, the daemon puts a file where that copy's folder was.
  const std::string lossy = submitFile(R"(
stageOut: [{from: result, to: kept/in/result}]
roles:
  lead: {command: 'until [ -e made ]; do sleep 0.01; done'}
  helper: {daemon: true, command: "trap 'rm -r kept; touch kept; exit' TERM; touch made; sleep 600 & wait"}
)");
  await(lossy, "failed");
  EXPECT_TRUE(mentions(ok({"why", lossy}), {"helper-0", "cannot copy"}));
}

TEST_F(Stores, AWrongKeyOrPlaceFailsTheStartWithItsCause) {
  EXPECT_TRUE(mentions(failureOf("copy: [{from: 'blob:bucket/absent', to: in}]"),
                       {"cannot copy \"blob:bucket/absent\" to \"in\"", "directory not found"}));
  credentials.emplace_back("token-90b1");
  setSecret({"blob"}, settings.substr(0, settings.find("user=")) + "bearer_token=token-90b1\n");
  EXPECT_TRUE(mentions(failureOf(kMountsBucket + "command: 'true'\n"),
                       {"cannot mount \"blob:bucket\" at \"/rota-store\"", "401"}));
}

TEST_F(Stores, AMountThatHangsFailsAtTheStartDeadlineButACopyMayTakeLonger) {
  server->signal(SIGSTOP);
  const std::string copy = submitFile("startDeadline: 1s\ncopy: [{from: 'blob:bucket', to: in}]");
  EXPECT_TRUE(mentions(failureOf(kMountsBucket + "command: 'true'\nstartDeadline: 1s\n"),
                       {"mount \"blob:bucket\" at \"/rota-store\" hung until the start deadline"}));
  server->signal(SIGCONT);
  await(copy, "finished");
  EXPECT_EQ(show(copy).fields("pods.0.attempt"), "1");
  EXPECT_EQ(read("in/given"), "given\n");
}

TEST_F(Stores, AnAdminsVolumeUsesASharedSecretAndMayBeReadOnly) {
  const std::string user = std::exchange(account, "");
  ASSERT_EQ(setSecret({"sets", "--shared"}, settings).code, 0);
  write("rota.yaml", "volumes: {sets: {store: 'sets:', readOnly: true}}");
  controller->signal(SIGHUP);
  awaitMessage(*controller, "reloaded");
  account = user;
  const std::string job = submitFile(R"(
mounts: [{path: /rota-sets, volume: sets, subPath: bucket}]
command: cat /rota-sets/given; touch /rota-sets/new 2>&1 | grep -o Read-only
)");
  await(job, "finished");
  EXPECT_EQ(ok({"logs", job}), "given\nRead-only\n");
}

using Secrets = StoreSite;

TEST_F(Secrets, AreSetListedAndDeletedByTheirOwnerAndOutlastARestart) {
  begin();
  const std::string user = account;
  EXPECT_EQ(setSecret({"one"}, "type=s3\nkey=hunter2\n"),
            (Result{0, "stored one, with 2 settings\n", ""}));
  write("rclone.conf", "[a]\r\ntype = s3\r\n\r\n[b]\r\ntype = local\r\n");
  ok({"secret", "set", "two", "--file", "rclone.conf", "--section", "b"});
  EXPECT_TRUE(fails(setSecret({"bad"}, "type=s3\nhunter2\n"), 2, {"standard input: line 2"}));
  EXPECT_TRUE(fails(rota({"secret", "set", "bad", "type=s3"}), 2, {"unexpected argument"}));
  EXPECT_NE(setSecret({"a b"}, "type=s3\n").code, 0);
  account.clear();
  restartController();
  if (!user.empty()) {
    EXPECT_TRUE(json({"secret", "list"}).items().empty());
    account = user;
    EXPECT_TRUE(fails(setSecret({"ours", "--shared"}, "type=s3\n"), 1, {"admin"}));
  }
  EXPECT_EQ(json({"secret", "list"}).each("name"), (Words{"one", "two"}));
  EXPECT_FALSE(mentions(ok({"secret", "list"}) + ok({"events", "--json"}), {"hunter2"}));
  ok({"secret", "delete", "one"});
  EXPECT_TRUE(fails(rota({"secret", "delete", "one"}), 1, {"one"}));
  write("job.yaml", "copy: [{from: 'one:bucket', to: in}]");
  EXPECT_TRUE(fails(rota({"submit", "job.yaml"}), 1, {"secret", "one"}));
}

class SlowAzurite : public StoreSite {
 protected:
  void SetUp() override {
    const std::string azurite = testPrograms() / "az/node_modules/.bin/azurite-blob";
    NEED_PROGRAM(azurite);
    begin();
    REQUIRE_FEATURE("stores");
    // The first is the account's key, and the second its signature of useSignature()'s query.
    credentials = {"c2VjcmV0LWtleS1vZi10aGUtdGVzdA==",
                   "78nvgoY9AJ%2BoAs1slnwETIXjE8Gd6wYJxdadGaxOtmk%3D"};
    server = std::make_unique<Child>(
        Invocation{{azurite, "--blobHost", "127.0.0.1", "--blobPort", "0", "--silent",
                    "--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"},
                   {{"PATH", std::getenv("PATH")}, {"AZURITE_ACCOUNTS", "lab:" + credentials[0]}},
                   work});
    useSignature(credentials[1]);
  }

  void useSignature(const std::string& signature) {
    const std::string query = "sv=2019-12-12&ss=b&srt=sco&sp=rwdlac&se=2099-01-01T00:00:00Z";
    ASSERT_EQ(setSecret({"blob"}, concat("[azure]\ntype = azureblob\nsas_url = ", awaitUrl(),
                                         "/lab?", query, "&sig=", signature))
                  .code,
              0);
  }
};

TEST_F(SlowAzurite, AWrongSignatureFailsAndIsNotShown) {
  credentials.emplace_back("d3Jvbmcgc2lnbmF0dXJl");
  useSignature(credentials.back());
  for (const std::string& file : {kMountsBucket + "command: 'true'\n",
                                  std::string("copy: [{from: 'blob:bucket', to: in}]")}) {
    EXPECT_TRUE(mentions(failureOf(file), {"blob:bucket", "AuthorizationFailure"}));
  }
}

TEST_F(SlowAzurite, APsWritesAndAWorkerReads) { aPsWritesAndAWorkerReads(); }

TEST_F(SlowAzurite, ADataJobCopiesAFolderOutAndBack) {
  aFolderGoesOutAndBack();
  EXPECT_TRUE(mentions(failureOf("copy: [{from: 'blob:bucket/a cpoy', to: typo}]"),
                       {"there is nothing there"}));
}

}  // namespace
}  // namespace rota::e2e
