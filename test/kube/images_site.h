#pragma once

#include <unistd.h>

#include "test/kube/harness/fixture.h"
#include "test/kube/tools_image.h"
#include "test/paths.h"

namespace rota::e2e {

/// Jobs in images that lack what they need. Their owner is `nobody`, who has uid 4321 in pods.
class ImagesSite : public NodeTierTest {
 protected:
  /// `queue` has the default queue's fields.
  void begin(const std::string& toolsImage, const std::string& queue = "") {
    if (geteuid() != 0) {
      skipTest("acting as another user needs root");
    }
    config = concat("queues: {default: {", queue, "}}");
    kubernetesConfig = {"accounts: {nobody: {uid: 4321}}"};
    if (!toolsImage.empty()) {
      kubernetesConfig.push_back("toolsImage: " + toolsImage);
    }
    sharePrograms();
    startController();
    account = "nobody";
  }

  /// An image of Debian's packages. `script` runs first, and fills the folder that goes on top.
  std::string imageOf(const std::string& name, const std::string& script, const Words& flags,
                      std::vector<Path> inputs = {}) const {
    const Path writer = sourceDir() + "/deploy/images/write-image";
    inputs.push_back(writer);
    // The name has the recipe's hash, so that a change of it makes a new image.
    const std::size_t recipe = std::hash<std::string>()(script + joined(flags));
    return lab->image(
        concat(name, "-", recipe), inputs, [&](const std::string& reference, const Path& archive) {
          const Path tree = archive.parent_path() / "tree";
          return Words{"sh",
                       "-ec",
                       concat("umask 022; mkdir \"$0\"; cd \"$0\"\n", script, "\nexec \"$@\""),
                       tree,
                       writer,
                       "--name",
                       reference,
                       "--output",
                       archive,
                       "--root",
                       tree} +
                 flags;
        });
  }

  /// BusyBox alone: no libc, ssh or sudo. Its entrypoint prints $GREETING, and runs $THEN.
  std::string bareImage() const {
    return imageOf("bare", R"(mkdir bin
      for applet in sh cat env hostname id ls mkdir nc sleep sort stat touch whoami; do
        ln -s busybox bin/$applet
      done)",
                   {"--package", "busybox-static", "--env", "GREETING=of the image", "--", "sh",
                    "-c", "echo $GREETING; eval \"$THEN\""});
  }

  /// So many that no node takes two such pods.
  std::string mostCpusOfANode() {
    lab->reserveNodes();
    double most = 0;
    for (const std::string& cpus : get("/api/v1/nodes")["items"].each("status.capacity.cpu")) {
      most = std::max(most, std::stod(cpus));
    }
    return concat(static_cast<int>(most * 510), "m");
  }

  std::string outputOf(const std::string& job, const std::string& pod = "worker-0") const {
    rota({"wait", job, "--timeout", "50s"});
    const Result logs = rota({"logs", job, "--pod", pod});
    EXPECT_EQ(show(job).fields("state"), "finished") << ok({"why", job}) << logs;
    return logs.out;
  }

  void awaitOutput(const std::string& job, const std::string& text) const {
    until("the output " + text, [&] { return bool(mentions(rota({"logs", job}).out, {text})); });
  }

  /// Waits until the endpoint's state and message have this text, and returns it.
  Json awaitEndpoint(const std::string& job, const std::string& name,
                     const std::string& text) const {
    const auto found = [&] {
      return json({"endpoint", "list", job}).where("id", concat("e-", job, "-", name));
    };
    until(concat("the endpoint ", name, " to be ", text),
          [&] { return bool(mentions(joined(found().each("state message")), {text})); });
    return found()["0"];
  }

  void awaitWhy(const std::string& job, const Words& parts) const {
    until("why to say " + joined(parts), [&] { return bool(mentions(ok({"why", job}), parts)); });
  }
};

}  // namespace rota::e2e
