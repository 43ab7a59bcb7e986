# Scrapes a controller that was started with `--http 127.0.0.1:9464`. See docs/metrics.md.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alert RotaControllerDown knows the controller by this name.
  - job_name: rota
    static_configs:
      - targets: ["127.0.0.1:9464"]
