#pragma once

#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>

#include <map>

namespace rota {

/// The series of one scrape. Nothing outlives it, so a series goes away with its subject.
class MetricsPage {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  struct Metric {
    std::string name;
    std::string help;
  };

  template <typename Number>
  void gauge(const Metric& metric, Number value, Labels labels = {}) {
    add(metric, prometheus::MetricType::Gauge, {}, std::move(labels)).gauge.value =
        static_cast<double>(value);
  }

  template <typename Number>
  void counter(const Metric& metric, Number value, Labels labels = {}) {
    add(metric, prometheus::MetricType::Counter, {}, std::move(labels)).counter.value =
        static_cast<double>(value);
  }

  void histogram(const Metric& metric, const prometheus::Histogram& values, Labels labels = {}) {
    add(metric, prometheus::MetricType::Histogram, values.Collect(), std::move(labels));
  }

  std::string text() const;

 private:
  prometheus::ClientMetric& add(const Metric& metric, prometheus::MetricType type,
                                prometheus::ClientMetric series, Labels labels);

  std::vector<prometheus::MetricFamily> families_;
  std::map<std::string, std::size_t> places_;
};

}  // namespace rota
