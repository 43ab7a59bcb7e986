#include "plugins/local/local_launcher.h"

#include "plugins/local/attempts.h"
#include "plugins/local/meter.h"
#include "plugins/local/node.h"
#include "plugins/local/output_files.h"
#include "plugins/local/output_pruner.h"
#include "plugins/local/survey.h"
#include "plugins/this_machine.h"

namespace rota {

struct LocalLauncher::Parts {
  Parts(Launcher& launcher, uv_loop_s* loop, const Options& options, ReportSink& reportSink)
      : sink(reportSink),
        controller(options.controller),
        node(local::prepareNode(options)),
        reports(loop),
        output(std::make_shared<local::OutputFiles>(loop, node.layout)),
        health(loop, options.health, std::filesystem::absolute(options.shim), node.layout,
               [this, &launcher] { reportNode(launcher); }),
        attempts(loop,
                 {node.layout, std::filesystem::absolute(options.shim), node.info.boot,
                  node.cgroups, options.outputLimit},
                 health, deferredListener(launcher)),
        probe(loop, std::filesystem::absolute(options.shim),
              [this, &launcher] {
                addStorageFeatures();
                reportNode(launcher);
              }),
        survey(loop, std::filesystem::absolute(options.shim),
               [this, &launcher](std::vector<std::string> paths) {
                 if (paths != node.info.hostPaths) {
                   node.info.hostPaths = std::move(paths);
                   reportNode(launcher);
                 }
               }),
        pruner(loop, node.layout, [this] { return attempts.keys(); }),
        meter(loop, node.info.gpus) {
    addStorageFeatures();
  }

  void addStorageFeatures() {
    std::set<std::string> all(node.info.features.begin(), node.info.features.end());
    all.insert(probe.features().begin(), probe.features().end());
    node.info.features.assign(all.begin(), all.end());
  }

  void reportNode(Launcher& launcher) {
    attempts.adoptAll();
    reports.post([this, &launcher] {
      node.info.healthProblem = health.problem();
      sink.nodeFound(launcher, {node.info, attempts.list()});
    });
  }

  local::Attempts::Listener deferredListener(Launcher& launcher) {
    return {
        [this](const AttemptKey& key, Micros at) {
          reports.post([this, key, at] { sink.attemptStarted(key, at); });
        },
        [this](const AttemptKey& key, bool silent) {
          reports.post([this, key, silent] { sink.attemptSilent(key, silent); });
        },
        [this](const AttemptKey& key, const std::vector<EndpointReport>& endpoints) {
          reports.post([this, key, endpoints] { sink.endpointsChanged(key, endpoints); });
        },
        [this, &launcher](const AttemptKey& key, const Exit& exit) {
          reports.post([this, &launcher, key, exit] { sink.attemptEnded(launcher, key, exit); });
        }};
  }

  ReportSink& sink;
  std::string controller;
  local::PreparedNode node;
  local::Deferred reports;
  std::shared_ptr<local::OutputFiles> output;
  local::Health health;
  local::Attempts attempts;
  local::StorageProbe probe;
  local::PathSurvey survey;
  local::OutputPruner pruner;
  local::Meter meter;
};

LocalLauncher::LocalLauncher(uv_loop_s* loop, const Options& options, ReportSink& sink)
    : parts_(std::make_unique<Parts>(*this, loop, options, sink)) {
  raiseOpenFileLimit();
}

LocalLauncher::~LocalLauncher() = default;

void LocalLauncher::start(const Launch& launch) {
  if (!launch.worker) {
    parts_->attempts.start(launch);
    return;
  }
  constexpr std::string_view kVariable = "ROTA_WORKER_CONTROLLER";
  Launch directed = launch;
  std::erase_if(directed.env, [&](const Variable& each) { return each.name == kVariable; });
  directed.env.push_back({std::string(kVariable), parts_->controller});
  parts_->attempts.start(directed);
}

void LocalLauncher::stop(const AttemptKey& key, Reason reason) {
  parts_->attempts.stop(key, reason);
}

void LocalLauncher::forget(const AttemptKey& key) { parts_->attempts.forget(key); }

void LocalLauncher::survey(const std::vector<std::string>& hostPaths) {
  parts_->survey.watch(hostPaths);
}

void LocalLauncher::pruneOutput(const KeepLimit& limit) { parts_->pruner.prune(limit); }

void LocalLauncher::serve(const PodAccess& access) { parts_->attempts.serve(access); }

std::unique_ptr<PodSession> LocalLauncher::openSession(const SessionRequest& request) {
  return parts_->attempts.openSession(request);
}

void LocalLauncher::recover() { parts_->reportNode(*this); }

void LocalLauncher::readOutput(const OutputCursor& cursor, std::size_t limit,
                               std::function<void(OutputChunk)> done) {
  done(parts_->output->read(cursor, limit));
}

Subscription LocalLauncher::watchOutput(const AttemptKey& key, std::function<void()> changed) {
  return parts_->output->watch(key, std::move(changed));
}

void LocalLauncher::sample(const std::function<void(NodeSample)>& done) {
  parts_->meter.sample(parts_->attempts.running(), done);
}

}  // namespace rota
