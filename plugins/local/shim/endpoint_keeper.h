#pragma once

#include "plugins/local/common/channel.h"
#include "plugins/local/common/record_file.h"
#include "plugins/local/shim/guests.h"
#include "plugins/local/shim/waiting.h"

namespace rota::local {

/// Keeps rota-endpoints running in the pod, and its last reports where any daemon will find them.
class EndpointKeeper {
 public:
  struct Settings {
    Path program;
    Path reports;
    const RecordFile& record;
  };

  /// Writes the files of the Launch's access, or throws.
  EndpointKeeper(Guests& guests, Settings settings);

  /// Between these two, it starts rota-endpoints whenever that is needed.
  void open();
  void close();

  void serve(PodAccess access);
  void reaped(pid_t pid, int status);

  void watch(std::vector<pollfd>& sources) const;
  Instant deadline() const { return retryAt_; }
  void advance();

 private:
  struct Server {
    Program program;
    Channel channel;
  };

  void writeFiles(const PodAccess& access);
  void update();
  Server start();
  void takeReports(Channel& channel);
  void fail(const std::string& problem);
  void publish();
  void retryLater();

  Guests& guests_;
  Settings settings_;
  std::optional<PodAccess> access_;
  std::optional<Server> server_;
  std::vector<EndpointReport> reports_;
  bool open_ = false;
  bool filesAreStale_ = false;
  Instant retryAt_ = kNever;
  Micros pause_ = 0;
};

}  // namespace rota::local
