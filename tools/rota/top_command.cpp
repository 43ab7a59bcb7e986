#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <iostream>

#include "plugins/formats/json.h"
#include "plugins/formats/quantity.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"
#include "tools/rota/local_terminal.h"
#include "tools/rota/top_feed.h"
#include "tools/rota/top_view.h"

namespace rota {
namespace {

struct TopOptions : CommonOptions {
  bool once = false;
  Micros interval = 2 * kSecond;
  TopOrder order = TopOrder::cpu;
};

/// The terminal's second screen, without a cursor or wrapping, and with keys unread.
class FullScreen {
 public:
  FullScreen() { std::cout << "\x1b[?1049h\x1b[?25l\x1b[?7l"; }
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen() { std::cout << "\x1b[?7h\x1b[?25h\x1b[?1049l" << std::flush; }

  /// The signal that has asked the process to end, or 0.
  static int ending() { return endingSignal(); }

  /// Such a signal then arrives as SIGWINCH, and so leaves time to give the screen back.
  void deferEndingSignals() {
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
      handlers_.add(signal, [](int number) {
        endingSignal() = number;
        std::ignore = raise(SIGWINCH);
      });
    }
  }

 private:
  static std::atomic<int>& endingSignal() {
    static std::atomic<int> signal = 0;
    return signal;
  }

  RawMode raw_;
  SignalHandlers handlers_;
};

/// Returns false to leave, and true to be suspended.
bool showUntilLeft(TopView& view, TopFeed& feed, const SignalInbox& signals,
                   Client::Duration patience) {
  constexpr std::string_view kLeave = "qQ\x03\x04";
  constexpr char kSuspend = '\x1a';
  FullScreen screen;
  screen.deferEndingSignals();
  auto heardAt = std::chrono::steady_clock::now();
  while (FullScreen::ending() == 0) {
    TopFeed::News news = feed.take();
    const auto now = std::chrono::steady_clock::now();
    if (news.frame) {
      view.show(std::move(*news.frame));
      heardAt = now;
    } else if (news.problem.empty() && now - heardAt >= patience) {
      news.problem = "The controller does not answer.";
    }
    std::cout << view.draw(windowSize(), news.problem) << std::flush;

    std::array<pollfd, 3> sources{
        {{STDIN_FILENO, POLLIN, 0}, {feed.fd(), POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
    poll(sources.data(), sources.size(), static_cast<int>(patience.count()));
    while (signals.take()) {
    }
    if (sources[0].revents != 0) {
      std::array<char, 256> buffer{};
      const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
      const std::string_view keys(buffer.data(), std::max<ssize_t>(count, 0));
      if (keys.empty() || keys.find_first_of(kLeave) != std::string_view::npos) {
        return false;
      }
      if (keys.find(kSuspend) != std::string_view::npos) {
        return true;
      }
      view.press(keys);
    }
  }
  return false;
}

[[noreturn]] void showLive(const TopOptions& options, TopFrame first) {
  const Client::Duration interval(options.interval / 1000);
  TopView view(options.order, Palette(STDOUT_FILENO));
  view.show(std::move(first));
  const SignalInbox signals(false);
  TopFeed feed(onlyIfThere(options), interval);
  while (showUntilLeft(view, feed, signals, interval + std::chrono::seconds(12))) {
    kill(0, SIGTSTP);
  }
  if (FullScreen::ending() != 0) {
    std::ignore = raise(FullScreen::ending());
  }
  std::_Exit(kExitDone);
}

void printOnce(const TopText& text) {
  const Palette palette(STDOUT_FILENO);
  for (const std::string& line : text.totals) {
    std::cout << line << "\n";
  }
  for (const auto& [title, headings, rows] : text.sections) {
    std::cout << "\n"
              << palette.paint(title, Colour::cyan) << "\n"
              << (rows.empty() ? "None." : palette.paint(headings, Colour::bold)) << "\n";
    for (const TopLine& row : rows) {
      std::cout << palette.paint(row.text, row.colour) << "\n";
    }
  }
}

bool canFillTerminal() {
  const char* kind = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe)
  return isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1 &&
         (kind == nullptr || std::string_view(kind) != "dumb");
}

int top(const TopOptions& options) {
  TopFrame frame = [&options] {
    Client client(briefly(options));
    return fetchTopFrame(client);
  }();
  if (options.json) {
    std::cout << printable(toJson(frame)) << "\n";
  } else if (options.once || !canFillTerminal()) {
    printOnce(topText(frame, options.order));
  } else {
    showLive(options, std::move(frame));
  }
  return kExitDone;
}

Micros parseRefreshInterval(std::string_view text) {
  const Micros interval = parseDuration(text);
  if (interval < kSecond / 10 || interval > 3600 * kSecond) {
    throw std::invalid_argument("must be from 100ms to 1h");
  }
  return interval;
}

TopOrder parseTopOrder(const std::string& name) {
  const auto* found = std::ranges::find(kTopOrderNames, name);
  if (found == kTopOrderNames.end()) {
    throw std::invalid_argument("must be cpu, memory, gpu or id");
  }
  return static_cast<TopOrder>(found - kTopOrderNames.begin());
}

}  // namespace

Command topCommand() {
  const auto options = std::make_shared<TopOptions>();
  return {
      .name = "top",
      .summary = "Watch queues, nodes and jobs, with what they use",
      .details =
          "Keys: q leaves, Tab chooses a list, the arrows and PgUp, PgDn, Home and End\n"
          "scroll it, z gives it the whole window, and s changes the running jobs' order.\n"
          "Off a terminal, it prints one frame.",
      .flags = {{"--once", "", "Print one frame", into(options->once)},
                {"--interval", "DURATION", "Time between frames (default: 2s)",
                 into(options->interval, parseRefreshInterval)},
                {"--sort", "ORDER", "Of the running jobs (default: cpu)",
                 into(options->order, parseTopOrder),
                 std::vector<std::string>(kTopOrderNames.begin(), kTopOrderNames.end())},
                jsonFlag(*options),
                homeFlag(*options)},
      .examples = {"rota top", "rota top --once --sort memory", "rota top --json | jq .holders"},
      .run = [options] { return top(*options); }};
}

}  // namespace rota
