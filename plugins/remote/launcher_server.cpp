#include "plugins/remote/launcher_server.h"

#include <kj/debug.h>

#include "core/codec.h"
#include "plugins/remote/hostfile_compression.h"
#include "rpc/server/pod_session.h"
#include "rpc/server/promises.h"

namespace rota::remote {
namespace {

class LauncherServer final : public wire::Agent::Server {
 public:
  explicit LauncherServer(std::weak_ptr<Lease> lease) : lease_(std::move(lease)) {}

 protected:
  kj::Promise<void> ping(PingContext /*context*/) override { return kj::READY_NOW; }

  kj::Promise<void> start(StartContext context) override {
    Launch launch = decode(context.getParams().getLaunch());
    if (const auto frame = context.getParams().getCompressedHostfile().asChars();
        frame.size() > 0) {
      launch.hostfile = hostfiles_.decompress({frame.begin(), frame.size()});
    }
    return use([&launch](Lease& lease) {
      launch.booking.boot = launch.booking.boot == lease.reportedBoot ? lease.boot : "another";
      lease.launcher.start(launch);
    });
  }

  kj::Promise<void> stop(StopContext context) override {
    const auto reason = static_cast<Reason>(context.getParams().getReason());
    return use([key = keyOf(context), reason](Lease& lease) { lease.launcher.stop(key, reason); });
  }

  kj::Promise<void> forget(ForgetContext context) override {
    return use([key = keyOf(context)](Lease& lease) { lease.launcher.forget(key); });
  }

  kj::Promise<void> recover(RecoverContext /*context*/) override {
    return use([](Lease& lease) { lease.launcher.recover(); });
  }

  kj::Promise<void> serve(ServeContext context) override {
    return use([access = decode(context.getParams().getAccess())](Lease& lease) {
      lease.launcher.serve(access);
    });
  }

  kj::Promise<void> survey(SurveyContext context) override {
    const auto paths =
        codec::decodeList(context.getParams().getHostPaths(),
                          [](capnp::Text::Reader path) { return codec::toString(path); });
    return use([&paths](Lease& lease) { lease.launcher.survey(paths); });
  }

  kj::Promise<void> pruneOutput(PruneOutputContext context) override {
    return use([limit = decode(context.getParams().getLimit())](Lease& lease) {
      lease.launcher.pruneOutput(limit);
    });
  }

  kj::Promise<void> openSession(OpenSessionContext context) override {
    auto session = current()->launcher.openSession(decode(context.getParams().getRequest()));
    // The controller limits each user's sessions, so nothing reads this count.
    context.getResults().setSession(
        serveSession(std::move(session), std::make_shared<std::size_t>()));
    return kj::READY_NOW;
  }

  kj::Promise<void> read(ReadContext context) override {
    auto [chunk, fulfil] = promiseAndCallback<OutputChunk>();
    current()->launcher.readOutput(decode(context.getParams().getCursor()),
                                   context.getParams().getLimit(), std::move(fulfil));
    return chunk.then([context](const OutputChunk& value) mutable {
      encode(value, context.getResults().initChunk());
    });
  }

  kj::Promise<void> sample(SampleContext context) override {
    auto [taken, fulfil] = promiseAndCallback<NodeSample>();
    current()->launcher.sample(fulfil);
    return taken.then([context](const NodeSample& value) mutable {
      encode(value, context.getResults().initSample());
    });
  }

  kj::Promise<void> watch(WatchContext context) override {
    Lease& lease = *current();
    const AttemptKey key = keyOf(context);
    if (!lease.watched.contains(key)) {
      Subscription subscription = lease.launcher.watchOutput(key, [&lease, key] {
        lease.grown(key);
        lease.watched.erase(AttemptKey(key));
      });
      lease.watched.emplace(key, std::move(subscription));
    }
    return kj::READY_NOW;
  }

  kj::Promise<void> unwatch(UnwatchContext context) override {
    current()->watched.erase(keyOf(context));
    return kj::READY_NOW;
  }

 private:
  template <typename Context>
  static AttemptKey keyOf(Context& context) {
    return decode(context.getParams().getKey());
  }

  std::shared_ptr<Lease> current() const {
    auto lease = lease_.lock();
    KJ_REQUIRE(lease != nullptr, "the connection has closed");
    return lease;
  }

  /// A launcher that throws cannot go on safely, and ends the process.
  template <typename Change>
  kj::Promise<void> use(Change change) {
    runCommand([&change, lease = current()] { change(*lease); });
    return kj::READY_NOW;
  }

  std::weak_ptr<Lease> lease_;
  HostfileDecompressor hostfiles_;
};

}  // namespace

wire::Agent::Client serveLauncher(std::weak_ptr<Lease> lease) {
  return kj::heap<LauncherServer>(std::move(lease));
}

}  // namespace rota::remote
