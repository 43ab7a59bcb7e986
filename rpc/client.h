#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <stdexcept>

#include "rpc/client_session.h"
#include "rpc/schema/api.h"

namespace rota {

/// No controller answers. If `sent`, the call may or may not have taken effect.
class Unreachable : public std::runtime_error {
 public:
  Unreachable(const std::string& message, bool sent, bool remote = false)
      : std::runtime_error(message), sent(sent), remote(remote) {}
  bool sent;
  bool remote;
};

/// The controller refused the whole call, and nothing changed.
class Refused : public std::runtime_error {
 public:
  explicit Refused(Refusal why) : std::runtime_error(why.message), refusal(std::move(why)) {}
  Refusal refusal;
};

/// A blocking connection to a controller; rpc/schema/api.capnp describes each call. Use it on the
/// thread that made it. Calls throw Unreachable, or Refused in place of a reply's own refusal.
///
/// If the controller restarts, a call connects again and is resent, so that no submission or event
/// is lost or doubled. Other changes are not, but for insight() and addEndpoint().
class Client {
 public:
  using Duration = std::chrono::milliseconds;

  struct Options {
    std::filesystem::path home{};

    /// How long a call waits for a controller that has gone away.
    Duration patience = std::chrono::seconds(60);

    /// Told when the connection is lost (false) and when it is back (true).
    std::function<void(bool connected)> onConnection{};

    /// HOST:PORT of a controller's mutual TLS, in place of `home`, and a user's credential for it.
    std::string address{};
    std::filesystem::path credential{};
  };

  /// $ROTA_ADDRESS with $ROTA_CREDENTIAL if it is set, and else defaultHome().
  static Options defaultOptions();

  /// $ROTA_HOME; else the user's XDG state directory, unless only the system's has a controller.
  static std::filesystem::path defaultHome();

  /// The user's XDG state directory.
  static std::filesystem::path stateDirectory();

  /// Where `rota up` puts a controller: $ROTA_HOME, else the user's XDG state directory.
  static std::filesystem::path personalHome();

  /// Throws Unreachable at once if no controller is listening, and Refused for a credential or an
  /// address that is no good.
  explicit Client(Options options);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  /// From now on, calls do not wait for a controller that has gone, and `onConnection` is not told.
  void losePatience();

  /// A request for one job that inherits this process's directory, environment and umask.
  static SubmitRequest requestFor(JobSpec spec, std::string requestKey = "");

  /// Jobs without a request key get a random one. Attached jobs end with this object.
  SubmitReply submit(SubmitRequest request);

  /// Submits what `next` returns until it returns nothing, with up to `inFlight` calls at a time.
  /// Replies reach `done` in the order of their requests.
  void submitAll(const std::function<std::optional<SubmitRequest>()>& next,
                 const std::function<void(SubmitReply)>& done, std::size_t inFlight = 64);

  ControllerStatus status(const StatusRequest& request = {});
  ControlReply control(const ControlRequest& request);
  ListReply list(const ListRequest& request);
  ShowReply show(const JobRequest& request);
  WhyReply why(const JobRequest& request);
  NodesReply nodes();
  WatchReply watch(const WatchRequest& request);
  OutputReply output(const OutputRequest& request);
  void update(const UpdateRequest& request);
  QueuesReply queues();
  DemandReply demand();
  InsightReply insight(const InsightRequest& request);
  void scale(const ScaleRequest& request);
  void addEndpoint(const EndpointRequest& request);
  AccessReply access(const JobRequest& request);
  void changeSecret(const SecretRequest& request);
  SecretsReply secrets();
  BrowseReply browse(const BrowseRequest& request);
  HoldersReply holders(const HoldersRequest& request);
  AllowedReply allowed(const JobRequest& request);
  LoginReply login();
  ClientSession openSession(const SessionRequest& request);

  /// Nothing after `timeout`, which also bounds the wait for a controller that has gone away.
  std::optional<WaitReply> wait(const WaitRequest& request, std::optional<Duration> timeout = {});

  // For admins.

  void controlNodes(const NodeRequest& request);
  CredentialReply createCredential(const CredentialRequest& request);
  CredentialsReply revokeCredentials(const RevokeRequest& request);
  CredentialsReply credentials();

  /// Hands each piece of a backup to `take`. It is whole only if this returns.
  BackupReply backup(const std::function<void(const BackupPiece&)>& take);

  /// Returns once the controller has let go of its home.
  void shutdown();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rota
