#include <algorithm>
#include <ctime>
#include <ostream>

#include "tools/replay/timeline.h"
#include "tools/replay/wording.h"

namespace rota {
namespace {

// In pixels.
constexpr int kChartWidth = 1000;
constexpr int kNamesWidth = 150;
constexpr int kPlotWidth = kChartWidth - kNamesWidth - 30;
constexpr int kLaneHeight = 20;
constexpr int kRowGap = 4;
constexpr int kAxisBottom = 72;
constexpr int kCharacterWidth = 7;
constexpr int kNarrowestBar = 3;

constexpr const char* kChartStyle = R"(<style>
svg { font: 11px monospace; background: #fff }
text { fill: #1c2024; pointer-events: none }
.heading { font-weight: bold }
.tick { text-anchor: middle }
line { stroke: #8884 }
.waiting { fill: #f3d27a } .held { fill: #d3c4ee } .running { fill: #9cc7f0 }
.finished { fill: #97d7ab } .failed { fill: #f2897f } .stopped { fill: #c4c9cf }
.away { fill: #8885 }
@media (prefers-color-scheme: dark) {
  svg { background: #16191d }
  text:not(.label) { fill: #e3e6ea }
}
</style>
)";

struct ToneWords {
  const char* style;
  const char* legend;
};

/// By Tone.
constexpr std::array kToneWords{
    ToneWords{"waiting", "waits for room"}, ToneWords{"held", "held"},
    ToneWords{"running", "running"},        ToneWords{"finished", "finished"},
    ToneWords{"failed", "failed or lost"},  ToneWords{"stopped", "stopped"},
    ToneWords{"away", "node takes no work"}};

std::string xmlText(std::string_view raw) {
  static const std::map<std::string_view, const char*> kEscapes{
      {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\xef\xbf\xbe", "?"}, {"\xef\xbf\xbf", "?"}};
  std::string text = printable(raw);
  for (const auto& [special, escape] : kEscapes) {
    for (auto at = text.find(special); at != std::string::npos; at = text.find(special, at + 1)) {
      text.replace(at, special.size(), escape);
    }
  }
  return text;
}

/// Cut to a width, between characters.
std::string fitted(std::string_view raw, int pixels) {
  constexpr std::size_t kMostBytes = 4 * kChartWidth / kCharacterWidth;
  const auto columns = static_cast<std::size_t>(std::max(pixels, 0) / kCharacterWidth);
  std::string text = printable(raw.substr(0, kMostBytes));
  if (displayWidth(text) <= columns) {
    return text;
  }
  while (!text.empty() && displayWidth(text) >= columns) {
    while ((text.back() & 0xc0) == 0x80) {
      text.pop_back();
    }
    text.pop_back();
  }
  return text.empty() ? "" : text + "…";
}

int heightOf(const Row& row) {
  return static_cast<int>(std::max<std::size_t>(row.lanes.size(), 1)) * kLaneHeight + kRowGap;
}

int heightOf(const std::vector<Row>& rows) {
  int height = kLaneHeight + kRowGap;
  for (const Row& row : rows) {
    height += heightOf(row);
  }
  return height;
}

/// A round step that gives at most ten ticks.
Micros tickStepFor(Micros span) {
  constexpr Micros kMostTicks = 10;
  constexpr Micros kDay = 86'400 * kSecond;
  for (const Micros seconds :
       {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10'800, 21'600, 43'200}) {
    if (span <= kMostTicks * seconds * kSecond) {
      return seconds * kSecond;
    }
  }
  return (span / kMostTicks / kDay + 1) * kDay;
}

class Chart {
 public:
  Chart(const Timeline& timeline, std::ostream& out)
      : timeline_(timeline),
        span_(std::max<Micros>(timeline.to.time - timeline.from.time, 1)),
        height_(kAxisBottom + heightOf(timeline.jobs) + heightOf(timeline.nodes) + kRowGap),
        out_(out) {}

  void draw() {
    out_ << R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 )" << kChartWidth << " "
         << height_ << "\">\n"
         << kChartStyle;
    text("heading", 8, 4,
         concat(timeText(timeline_.from.time), " to ", timeText(timeline_.to.time)));
    drawLegend();
    drawTicks();
    drawRows("Jobs", timeline_.jobs);
    drawRows("Nodes", timeline_.nodes);
    out_ << "</svg>\n";
  }

 private:
  int xOf(Micros time) const {
    const double share =
        static_cast<double>(time - timeline_.from.time) / static_cast<double>(span_);
    return kNamesWidth + static_cast<int>(share * kPlotWidth);
  }

  /// `top` is that of its lane.
  void text(const char* style, int x, int top, const std::string& words) {
    if (!words.empty()) {
      out_ << concat("<text class=\"", style, "\" x=\"", x, "\" y=\"", top + 13, "\">",
                     xmlText(words), "</text>\n");
    }
  }

  /// `hover` is escaped already.
  void box(Tone tone, int x, int top, int width, int height, const std::string& hover) {
    out_ << concat("<rect class=\"", kToneWords.at(static_cast<std::size_t>(tone)).style, "\" x=\"",
                   x, "\" y=\"", top, "\" width=\"", width, "\" height=\"", height, "\"",
                   hover.empty() ? "/>" : "><title>" + hover + "</title></rect>", "\n");
  }

  void drawLegend() {
    constexpr int kTop = 26;
    int x = 8;
    for (std::size_t tone = 0; tone < kToneWords.size(); ++tone) {
      const std::string words = kToneWords.at(tone).legend;
      box(static_cast<Tone>(tone), x, kTop + 3, 12, 12, "");
      text("key", x + 16, kTop, words);
      x += 32 + static_cast<int>(words.size()) * kCharacterWidth;
    }
  }

  void drawTicks() {
    const Micros step = tickStepFor(span_);
    const std::time_t seconds = timeline_.from.time / kSecond;
    std::tm local{};
    const Micros zone = localtime_r(&seconds, &local)->tm_gmtoff * kSecond;
    const Micros first = (timeline_.from.time + zone + step - 1) / step * step - zone;
    for (Micros time = first; time <= timeline_.to.time; time += step) {
      const std::string shown = timeText(time);  // 2026-03-01 09:30:00
      const int x = xOf(time);
      text("tick", x, kAxisBottom - kLaneHeight,
           step < 60 * kSecond     ? shown.substr(11)
           : step < 7200 * kSecond ? shown.substr(11, 5)
                                   : shown.substr(5, step < 86'400 * kSecond ? 11 : 5));
      out_ << concat("<line x1=\"", x, "\" x2=\"", x, "\" y1=\"", kAxisBottom, "\" y2=\"", height_,
                     "\"/>\n");
    }
  }

  void drawRows(const char* heading, const std::vector<Row>& rows) {
    text("heading", 8, top_ + kRowGap, heading);
    top_ += kLaneHeight + kRowGap;
    for (const Row& row : rows) {
      text("name", 8, top_, fitted(row.name, kNamesWidth - 12));
      for (std::size_t lane = 0; lane < row.lanes.size(); ++lane) {
        for (const Bar& bar : row.lanes[lane]) {
          drawBar(bar, top_ + static_cast<int>(lane) * kLaneHeight, kLaneHeight - 2);
        }
      }
      for (const Bar& outage : row.outages) {
        drawBar(outage, top_ - 1, heightOf(row) - kRowGap);
      }
      top_ += heightOf(row);
    }
  }

  void drawBar(const Bar& bar, int top, int height) {
    std::string hover = xmlText(bar.label) + "\n" + timeText(bar.from);
    hover += bar.to > bar.from ? ", for " + lengthText(bar.to - bar.from) : "";
    for (const auto& [key, value] : bar.facts) {
      hover += concat("\n", key, ": ", xmlText(value));
    }
    const int x = xOf(bar.from);
    const int width = std::max(xOf(bar.to) - x - 1, kNarrowestBar);
    box(bar.tone, x, top, width, height, hover);
    text(bar.tone == Tone::away ? "state" : "label", x + 4, top, fitted(bar.label, width - 6));
  }

  const Timeline& timeline_;
  Micros span_;
  int height_;
  int top_ = kAxisBottom;
  std::ostream& out_;
};

}  // namespace

void writeSvg(const Timeline& timeline, std::ostream& out) { Chart(timeline, out).draw(); }

void writeHtml(const Timeline& timeline, std::ostream& out) {
  out << "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
         "<meta name=\"color-scheme\" content=\"light dark\">\n<title>Rota timeline</title>\n";
  writeSvg(timeline, out);
}

}  // namespace rota
