#include "plugins/kubernetes/output/pod_logs.h"

#include <spdlog/spdlog.h>

#include <map>
#include <set>

#include "core/wording.h"
#include "plugins/kubernetes/output/log_copy.h"
#include "plugins/local/output_files.h"
#include "rpc/server/event_loop.h"
#include "rpc/server/timer.h"

namespace rota::kube {
namespace {

constexpr Timer::Duration kFirstLogRetry{250};
constexpr Timer::Duration kLongestLogRetry{15'000};

/// A log that ends by itself is nearly always an ended container's, which the watch soon tells.
constexpr Timer::Duration kAfterLogEnd{2000};

/// An ended pod's log is given up once it has yielded nothing for this many of these periods, in
/// which the API server did answer.
constexpr Timer::Duration kLogPatience{5000};
constexpr int kLogPatiencePeriods = 3;

/// The API server says this of a node that gives no address for its kubelet.
bool nodeServesNoLogs(const Response& response) {
  return response.message.find("no preferred addresses") != std::string::npos;
}

bool mayYieldLater(const Response& response) {
  return response.code != 400 && response.code != 403 && response.code != 404 &&
         !nodeServesNoLogs(response);
}

/// Reads one pod's log until its copy is complete.
class LogReader {
 public:
  struct Callbacks {
    std::function<void(bool)> silent;
    std::function<void()> complete;  // May come during a call.
  };

  LogReader(EventLoop& loop, Api& api, const LivePod& pod, LogCopy copy, Callbacks callbacks)
      : api_(api),
        name_(pod.name),
        container_(pod.container),
        copy_(std::move(copy)),
        callbacks_(std::move(callbacks)),
        retry_(loop.uv(), [this] { read(); }),
        quiet_(loop.uv(), [this] { finishing_ ? askWhoIsAway() : confirmSilence(); }) {}

  void follow(std::optional<Micros> stallLimit) {
    stallLimit_ = stallLimit;
    if (!copy_.isComplete()) {
      awaitSilence();
      read();
    }
  }

  void finish() {
    if (copy_.isComplete() || copy_.isCut()) {
      complete("");
    } else if (!std::exchange(finishing_, true)) {
      question_.reset();
      quiet_.after(kLogPatience);
      // An open reading is left to end, as it can still reach a log that was rotated or deleted.
      if (!reading_) {
        read();
      }
    }
  }

  bool isSilent() const { return silent_; }
  bool lacksOutput() const { return copy_.lacksOutput(); }

 private:
  std::string logPath() const {
    return concat(podPath(api_, name_), "/log?container=", escaped(container_));
  }

  void read() {
    retry_.stop();
    following_ = !finishing_;
    const std::string since = copy_.beginReading();
    reading_ = api_.stream(
        concat(logPath(), "&timestamps=true", following_ ? "&follow=true" : "",
               since.empty() ? "" : "&sinceTime=" + escaped(since)),
        [this](std::string_view piece) { take(piece); },
        [this](const Response& response) { endReading(Response(response)); });
  }

  void take(std::string_view piece) {
    idlePeriods_ = 0;
    if (!copy_.take(piece)) {
      return;
    }
    sawEnd_ = false;
    delay_ = kFirstLogRetry;
    if (copy_.isCut() && finishing_) {
      complete("");
    } else if (copy_.isCut() && !stallLimit_) {
      reading_.reset();
    } else if (!finishing_) {
      awaitSilence();
      if (std::exchange(silent_, false)) {
        callbacks_.silent(false);
      }
    }
  }

  void endReading(const Response& response) {
    reading_.reset();
    const std::string doubt =
        response.ok() ? copy_.doubt() : "Kubernetes did not give the log: " + response.message;
    const bool mayRetry = !response.ok() && mayYieldLater(response);
    if (finishing_ && !following_ && !mayRetry) {
      complete(doubt);
      return;
    }
    // An end that an outage follows may have been the server's shutdown.
    sawEnd_ = doubt.empty() || (sawEnd_ && !mayRetry);
    if (finishing_ && following_) {
      read();  // A server that shuts down also ends a reading in good order.
    } else if (finishing_) {
      retry_.after(kLogPatience / 5);
    } else if (!nodeServesNoLogs(response)) {
      if (response.code == 403 && delay_ == kFirstLogRetry) {
        spdlog::warn("the output of pod {} cannot be read: {}", name_, response.message);
      }
      retry_.after(response.ok() ? std::max(delay_, kAfterLogEnd) : delay_);
      delay_ = std::min(delay_ * 2, kLongestLogRetry);
    }
  }

  /// A dead node and an absent API server look the same from a reading.
  void askWhoIsAway() {
    question_ = api_.send({.path = podPath(api_, name_)}, [this](const Response& response) {
      idlePeriods_ = response.ok() || !mayYieldLater(response) ? idlePeriods_ + 1 : 0;
      if (idlePeriods_ > kLogPatiencePeriods) {
        complete("the pod's node does not answer");
        return;
      }
      if (idlePeriods_ == 2) {
        read();  // Its connection may have died in an outage.
      }
      quiet_.after(kLogPatience);
    });
  }

  void awaitSilence() {
    if (stallLimit_) {
      question_.reset();
      quiet_.after(std::chrono::ceil<Timer::Duration>(std::chrono::microseconds(*stallLimit_)));
    }
  }

  /// A reading is also quiet during an outage, so only the node's own word counts.
  void confirmSilence() {
    const Micros seconds = (stallLimit_.value_or(0) + kSecond - 1) / kSecond;
    nodeHasOutput_ = false;
    question_ = api_.stream(
        concat(logPath(), "&limitBytes=1&sinceSeconds=", std::max<Micros>(seconds, 1)),
        [this](std::string_view piece) { nodeHasOutput_ = nodeHasOutput_ || !piece.empty(); },
        [this](const Response& response) {
          if (response.ok() && !nodeHasOutput_) {
            silent_ = true;
            callbacks_.silent(true);
          } else if (!nodeServesNoLogs(response)) {
            quiet_.after(std::max(delay_, kAfterLogEnd));
          }
        });
  }

  void complete(const std::string& doubt) {
    reading_.reset();
    question_.reset();
    retry_.stop();
    quiet_.stop();
    if (!doubt.empty() && !sawEnd_) {
      copy_.markGap(doubt);
    }
    copy_.markComplete();
    callbacks_.complete();
  }

  Api& api_;
  std::string name_;
  std::string container_;
  LogCopy copy_;
  Callbacks callbacks_;
  std::optional<Micros> stallLimit_;

  Subscription reading_;
  Subscription question_;
  Timer retry_;
  Timer quiet_;
  Timer::Duration delay_ = kFirstLogRetry;
  int idlePeriods_ = 0;
  bool finishing_ = false;
  bool following_ = false;  // Whether the last reading waits for more.
  bool sawEnd_ = false;     // A reading came to the log's end, and nothing has come since.
  bool silent_ = false;
  bool nodeHasOutput_ = false;
};

class FolderOfLogs final : public PodLogs {
 public:
  FolderOfLogs(EventLoop& loop, Api& api, std::filesystem::path folder, Silent silent,
               std::int64_t limit)
      : loop_(loop),
        api_(api),
        layout_(std::move(folder)),
        silent_(std::move(silent)),
        limit_(limit),
        files_(std::make_shared<local::OutputFiles>(loop.uv(), layout_)),
        reporter_(loop.uv(), [this] { reportComplete(); }) {
    std::filesystem::create_directories(layout_.root());
    local::makeDirectory(layout_.jobs(), 0700);
  }

  void follow(const LivePod& pod, std::optional<Micros> stallLimit) override {
    if (!pods_.contains(pod.key)) {
      entryOf(pod).reader->follow(stallLimit);
    }
  }

  void finish(const LivePod& pod, std::function<void(bool)> done) override {
    Entry& entry = entryOf(pod);
    entry.done = std::move(done);
    entry.reader->finish();
  }

  void drop(const AttemptKey& key) override {
    pods_.erase(key);
    complete_.erase(key);
  }

  bool isSilent(const AttemptKey& key) const override {
    const auto found = pods_.find(key);
    return found != pods_.end() && found->second.reader->isSilent();
  }

  OutputChunk read(const OutputCursor& cursor, std::size_t limit) const override {
    return files_->read(cursor, limit);
  }

  Subscription watch(const AttemptKey& key, std::function<void()> changed) override {
    return files_->watch(key, std::move(changed));
  }

 private:
  struct Entry {
    std::unique_ptr<LogReader> reader;
    std::function<void(bool)> done;
  };

  Entry& entryOf(const LivePod& pod) {
    const auto [place, isNew] = pods_.try_emplace(pod.key);
    if (isNew) {
      const AttemptKey& key = place->first;
      place->second.reader = std::make_unique<LogReader>(
          loop_, api_, pod, LogCopy(layout_, key, limit_),
          LogReader::Callbacks{
              .silent = [this, &key](bool silent) { silent_(AttemptKey(key), silent); },
              .complete =
                  [this, &key] {
                    complete_.insert(key);
                    reporter_.after({});
                  }});
    }
    return place->second;
  }

  void reportComplete() {
    while (!complete_.empty()) {
      const auto pod = pods_.extract(complete_.extract(complete_.begin()).value());
      pod.mapped().done(pod.mapped().reader->lacksOutput());
    }
  }

  EventLoop& loop_;
  Api& api_;
  local::Layout layout_;
  Silent silent_;
  std::int64_t limit_;
  std::shared_ptr<local::OutputFiles> files_;
  std::map<AttemptKey, Entry> pods_;
  std::set<AttemptKey> complete_;
  Timer reporter_;
};

}  // namespace

std::unique_ptr<PodLogs> PodLogs::create(EventLoop& loop, Api& api, std::filesystem::path folder,
                                         Silent silent, std::int64_t limit) {
  return std::make_unique<FolderOfLogs>(loop, api, std::move(folder), std::move(silent), limit);
}

}  // namespace rota::kube
