#include "plugins/kubernetes/client/watch.h"

#include <nlohmann/json.hpp>
#include <random>

#include "core/wording.h"
#include "plugins/kubernetes/client/answers.h"
#include "plugins/local/loop.h"
#include "rpc/server/event_loop.h"

namespace rota::kube {
namespace {

constexpr int kListPageSize = 500;
constexpr std::chrono::milliseconds kFirstWatchBackoff{200};
constexpr std::chrono::milliseconds kLastWatchBackoff{8000};

/// The server is asked to end a watch after this, or up to twice this. One that outlasts its time
/// is dead, although a proxy may keep its connection up.
constexpr std::chrono::seconds kWatchTime{240};
constexpr std::chrono::seconds kWatchOvertime{20};

/// A watch that has lasted this long was sound, however it ends.
constexpr std::chrono::seconds kSoundWatch{2};

bool needsNewList(const Response& response) {
  // The second: a server that has been restored, or one that lags.
  return response.code == 410 || response.body.find("ResourceVersionTooLarge") != std::string::npos;
}

class CollectionWatch : public std::enable_shared_from_this<CollectionWatch> {
 public:
  CollectionWatch(EventLoop& loop, Api& api, std::string path, WatchCallbacks callbacks)
      : api_(api),
        query_(std::move(path)),
        callbacks_(std::move(callbacks)),
        timer_(loop.uv(), [this] { shared_from_this()->begin(); }) {
    query_ += query_.find('?') == std::string::npos ? '?' : '&';
    timer_.start({});
  }

  /// What is under way in this object goes on, but calls nobody.
  void cancel() { cancelled_ = true; }

 private:
  void tell(const auto& callback, const auto&... arguments) {
    if (!cancelled_ && callback) {
      callback(arguments...);
    }
  }

  template <typename Duration>
  Duration jittered(Duration least) {
    return least + Duration(random_() % least.count());
  }

  void begin() {
    call_.reset();
    if (cancelled_) {
      return;
    }
    if (version_.empty()) {
      askForPage("");
    } else {
      follow();
    }
  }

  void backOff() {
    call_.reset();
    timer_.start(jittered(backoff_ / 2));
    backoff_ = std::min(2 * backoff_, kLastWatchBackoff);
  }

  void fail(const Response& response) {
    backOff();
    if (needsNewList(response)) {
      version_.clear();
    } else {
      failing_ = true;
      tell(callbacks_.failed, response);
    }
  }

  void askForPage(const std::string& token) {
    const std::string path =
        concat(query_, "limit=", kListPageSize, token.empty() ? "" : "&continue=", escaped(token));
    call_ = api_.send({.path = path, .urgent = true},
                      [this, isFirst = token.empty()](const Response& response) {
                        shared_from_this()->takePage(response, isFirst);
                      });
  }

  void takePage(const Response& response, bool isFirst) {
    if (!response.ok()) {
      fail(response);
      return;
    }
    if (isFirst) {
      tell(callbacks_.listing);
    }
    // A page's tree would take ten times the room of its text, so each item goes once it is told.
    bool inItems = false;
    const auto takeItem = [&](int depth, Json::parse_event_t event, const Json& parsed) {
      if (depth == 1 && event == Json::parse_event_t::key) {
        inItems = parsed == "items";
      }
      const bool isItem = inItems && depth == 2 && event == Json::parse_event_t::object_end;
      if (isItem) {
        tell(callbacks_.changed, parsed);
      }
      return !isItem;
    };
    const Json page = Json::parse(response.body, takeItem, false);
    const std::string version = textIn(page, {"metadata", "resourceVersion"});
    if (version.empty() || cancelled_) {
      fail({.message = concat("what ", api_.server(), " sent is not a Kubernetes list")});
    } else if (const std::string token = textIn(page, {"metadata", "continue"}); !token.empty()) {
      askForPage(token);
    } else {
      version_ = version;
      failing_ = false;
      follow();
      tell(callbacks_.reached, version);
      tell(callbacks_.listed);
    }
  }

  void follow() {
    const std::chrono::seconds time = jittered(kWatchTime);
    openedAt_.reset();
    line_.clear();
    timer_.start(time + kWatchOvertime);
    call_ = api_.stream(
        concat(query_, "watch=1&allowWatchBookmarks=true&resourceVersion=", escaped(version_),
               "&timeoutSeconds=", time.count()),
        [this](std::string_view piece) { shared_from_this()->takePiece(piece); },
        [this](const Response& response) { shared_from_this()->takeEnd(response); });
  }

  void takePiece(std::string_view piece) {
    const bool isFirst = !openedAt_;
    if (isFirst) {
      openedAt_ = std::chrono::steady_clock::now();
    }
    for (std::size_t end = 0; call_ && (end = piece.find('\n')) != std::string_view::npos;) {
      line_ += piece.substr(0, end);
      piece.remove_prefix(end + 1);
      takeEvent(std::exchange(line_, {}));
    }
    line_ += piece;
    if (isFirst && call_ && std::exchange(failing_, false)) {
      tell(callbacks_.resumed);
    }
  }

  void takeEvent(const std::string& line) {
    const Json event = Json::parse(line, nullptr, false);
    const std::string type = textIn(event, {"type"});
    const std::string version = textIn(event, {"object", "metadata", "resourceVersion"});
    if (type == "ERROR" && event.contains("object") && event["object"].is_object()) {
      const Json code = event["object"].value("code", Json());
      forgiveIfSound();
      fail(responseOf(code.is_number_integer() ? code.get<long>() : 500, event["object"].dump()));
    } else if (version.empty()) {
      // To go on from here might be to miss a change.
      version_.clear();
      fail({.message = concat("what ", api_.server(), " sent is not a watch's event")});
    } else {
      version_ = version;
      if (type != "BOOKMARK") {
        tell(type == "DELETED" ? callbacks_.deleted : callbacks_.changed, event["object"]);
      }
      tell(callbacks_.reached, version);
    }
  }

  bool forgiveIfSound() {
    const bool sound = openedAt_ && std::chrono::steady_clock::now() - *openedAt_ >= kSoundWatch;
    if (sound) {
      backoff_ = kFirstWatchBackoff;
    }
    return sound;
  }

  void takeEnd(const Response& response) {
    // A broken connection is not yet an outage: the next try will tell.
    if (forgiveIfSound()) {
      begin();
    } else if (response.ok()) {
      backOff();
    } else {
      fail(response);
    }
  }

  Api& api_;
  std::string query_;
  WatchCallbacks callbacks_;
  bool cancelled_ = false;
  bool failing_ = false;
  std::string version_;  // Empty: a list is needed.
  std::string line_;
  std::optional<std::chrono::steady_clock::time_point> openedAt_;
  std::chrono::milliseconds backoff_ = kFirstWatchBackoff;
  std::minstd_rand random_{std::random_device()()};
  local::Timer timer_;
  Subscription call_;
};

}  // namespace

Subscription watch(EventLoop& loop, Api& api, std::string path, WatchCallbacks callbacks) {
  auto watch = std::make_shared<CollectionWatch>(loop, api, std::move(path), std::move(callbacks));
  CollectionWatch* const address = watch.get();
  return {address, [watch = std::move(watch)](void* /*address*/) mutable {
            std::exchange(watch, nullptr)->cancel();
          }};
}

}  // namespace rota::kube
