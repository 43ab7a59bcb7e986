// The examples that need no framework's programs.

#include "test/e2e/examples.h"

namespace rota::e2e {
namespace {

class Examples : public ExampleTest {
 protected:
  void SetUp() override { startController(); }

  void awaitEndpoints(const std::string& job, std::size_t count) const {
    until("the endpoints",
          [&] { return show(job)["endpoints"].where("state", "running").items().size() == count; });
  }

  Result fetch(const std::string& url) const {
    return Child({.words = {"/usr/bin/python3", "-c",
                            "import sys, urllib.request as web; "
                            "print(web.urlopen(sys.argv[1]).read().decode(), end='')",
                            url},
                  .env = env,
                  .directory = work})
        .finish();
  }

  std::string urlOf(const std::string& job, int endpoint) const {
    return "http://127.0.0.1:" + show(job)["endpoints"].each("port").at(endpoint);
  }
};

TEST_F(Examples, EachTaskKnowsItsIndex) {
  copyExample("indexed");
  const std::string job = submitExample("job.yaml");
  await(job, "finished");
  EXPECT_EQ(ok({"logs", job, "--task", "3"}), "9\n");
}

TEST_F(Examples, EachPodOfTheServiceAnswersOnItsOwnPort) {
  copyExample("service");
  const std::string job = submitExample("job.yaml");
  ok({"scale", job, "worker=2"});
  awaitEndpoints(job, 2);
  EXPECT_NE(urlOf(job, 0), urlOf(job, 1));
  for (const int pod : {0, 1}) {
    EXPECT_EQ(fetch(urlOf(job, pod) + "/job.yaml").out, read("job.yaml"));
  }
}

TEST_F(Examples, TheDataJobCopiesItsFolderToAStore) {
  NEED_PROGRAM("/usr/bin/rclone");
  copyExample("data");
  std::filesystem::create_directories(work / "store/runs");
  std::filesystem::create_directory(work / "results");
  write("results/loss", "0.25\n");
  const Child store({.words = {"/usr/bin/rclone", "serve", "webdav", "--config=", "--addr",
                               "127.0.0.1:0", work / "store"},
                     .env = env,
                     .directory = work});
  awaitMessage(store, "/\n");
  const std::string said = store.err();
  write("rclone.conf", "[blob]\ntype = webdav\nurl = " + said.substr(said.rfind("http://")));
  ok({"secret", "set", "blob", "--file", "rclone.conf"});
  outputOf(submitExample("job.yaml"));
  EXPECT_EQ(read("store/runs/results/loss"), "0.25\n");
}

using SlowExamples = Examples;

TEST_F(SlowExamples, TheNotebookOpensWithItsToken) {
  NEED_PROGRAM(testPrograms() / "py/bin/jupyter-lab");
  leadPathWith(testPrograms() / "py/bin");
  copyExample("notebook");
  const std::string job = submitExample("job.yaml");
  awaitEndpoints(job, 1);
  const std::string listed = ok({"endpoint", "list", job});
  const std::string query = listed.substr(listed.find("?token="));
  const std::string url = urlOf(job, 0) + "/api/contents";
  EXPECT_TRUE(mentions(fetch(url + query.substr(0, query.find_first_of(" \n"))).out, {"job.yaml"}));
  EXPECT_TRUE(mentions(fetch(url).err, {"403"}));
}

}  // namespace
}  // namespace rota::e2e
