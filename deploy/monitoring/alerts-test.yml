# For `promtool test rules`. Each series has a value a minute.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a controller that stays away, but not a restart
    interval: 1m
    input_series:
      - {series: 'up{job="rota",instance="c"}', values: '1 0 1 1 0x10'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaControllerDown",alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaControllerDown",alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaControllerDown",alertstate="firing"})
        eval_time: 7m
        exp_samples: [{value: 1}]

  - name: no target at all
    interval: 1m
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaControllerDown",alertstate="firing"})
        eval_time: 3m
        exp_samples: [{value: 1}]

  - name: three restarts
    interval: 1m
    input_series:
      - {series: 'rota_process_start_time_seconds{job="rota",instance="c"}', values: '1 1 2 3 4x60'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaControllerRestarting",alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaControllerRestarting",alertstate="firing"})
        eval_time: 5m
        exp_samples: [{value: 1}]
      - expr: count(ALERTS{alertname="RotaControllerRestarting",alertstate="firing"})
        eval_time: 50m
        exp_samples: []

  - name: a disk that fills
    interval: 1m
    input_series:
      - {series: 'rota_disk_size_bytes{job="rota",instance="c"}', values: '100e9x70'}
      - {series: 'rota_disk_free_bytes{job="rota",instance="c"}', values: '50e9x20 5e9x20 5e8x20'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaDiskFilling",alertstate="firing"})
        eval_time: 20m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaDiskFilling",alertstate="firing"})
        eval_time: 35m
        exp_samples: [{value: 1}]
      - expr: count(ALERTS{alertname="RotaDiskNearlyFull",alertstate="firing"})
        eval_time: 35m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaDiskNearlyFull",alertstate="firing"})
        eval_time: 45m
        exp_samples: [{value: 1}]

  - name: a small disk with room
    interval: 1m
    input_series:
      - {series: 'rota_disk_size_bytes{job="rota",instance="c"}', values: '1e9x20'}
      - {series: 'rota_disk_free_bytes{job="rota",instance="c"}', values: '9e8x20'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaDiskNearlyFull",alertstate="firing"})
        eval_time: 15m
        exp_samples: []

  - name: syncs that become slow
    interval: 1m
    input_series:
      - {series: 'rota_log_sync_seconds_bucket{job="rota",instance="c",le="0.01"}', values: '0+100x20 2000x30'}
      - {series: 'rota_log_sync_seconds_bucket{job="rota",instance="c",le="1"}', values: '0+100x50'}
      - {series: 'rota_log_sync_seconds_bucket{job="rota",instance="c",le="+Inf"}', values: '0+100x50'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaSlowSyncs",alertstate="firing"})
        eval_time: 20m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaSlowSyncs",alertstate="firing"})
        eval_time: 40m
        exp_samples: [{value: 1}]

  - name: a few long turns among many
    interval: 1m
    input_series:
      - {series: 'rota_loop_lag_seconds_count{job="rota",instance="c"}', values: '0+1000x40'}
      - {series: 'rota_loop_lag_seconds_bucket{job="rota",instance="c",le="1"}', values: '0+1000x19 20000+999x20'}
      - {series: 'rota_loop_lag_seconds_bucket{job="rota",instance="c",le="10"}', values: '0+1000x40'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaLoopStalling",alertstate="firing"})
        eval_time: 21m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaLoopStalling",alertstate="firing"})
        eval_time: 30m
        exp_samples: [{value: 1}]

  - name: a loop with no rest
    interval: 1m
    input_series:
      - {series: 'rota_loop_lag_seconds_sum{job="rota",instance="c"}', values: '0+30x19 600+59x30'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaLoopSaturated",alertstate="firing"})
        eval_time: 20m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaLoopSaturated",alertstate="firing"})
        eval_time: 45m
        exp_samples: [{value: 1}]

  - name: a node that is lost for good
    interval: 1m
    input_series:
      - {series: 'rota_nodes{job="rota",instance="c",state="lost"}', values: '0x4 1x90'}
      - {series: 'rota_events_total{job="rota",instance="c",type="NodeLost"}', values: '0x4 1x90'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaNodeLost",alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaNodeLost",alertstate="firing"})
        eval_time: 6m
        exp_samples: [{value: 1}]
      - expr: count(ALERTS{alertname="RotaNodeLost",alertstate="firing"})
        eval_time: 80m
        exp_samples: []

  - name: a lost node that returns
    interval: 1m
    input_series:
      - {series: 'rota_nodes{job="rota",instance="c",state="lost"}', values: '0x4 1 1 0x20'}
      - {series: 'rota_events_total{job="rota",instance="c",type="NodeLost"}', values: '0x4 1x22'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaNodeLost",alertstate="firing"})
        eval_time: 6m
        exp_samples: [{value: 1}]
      - expr: count(ALERTS{alertname="RotaNodeLost",alertstate="firing"})
        eval_time: 8m
        exp_samples: []

  - name: a node that drops out once, and then again and again
    interval: 1m
    input_series:
      - {series: 'rota_nodes{job="rota",instance="c",state="unreachable"}', values: '0x9 1 0x18 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaNodeUnreachable",alertstate="firing"})
        eval_time: 16m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaNodeUnreachable",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]

  - name: a quarantine
    interval: 1m
    input_series:
      - {series: 'rota_nodes{job="rota",instance="c",state="quarantined"}', values: '0x9 1x10'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaNodeQuarantined",alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaNodeQuarantined",alertstate="firing"})
        eval_time: 16m
        exp_samples: [{value: 1}]

  - name: Kubernetes goes away, which is one alert
    interval: 1m
    input_series:
      - {series: 'rota_kubernetes_api_up{job="rota",instance="c"}', values: '1x9 0x40'}
      - {series: 'rota_kubernetes_api_requests_total{job="rota",instance="c"}', values: '0+10x50'}
      - {series: 'rota_kubernetes_api_errors_total{job="rota",instance="c",cause="unanswered"}', values: '0x9 10+10x40'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaKubernetesUnreachable",alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaKubernetesUnreachable",alertstate="firing"})
        eval_time: 16m
        exp_samples: [{value: 1}]
      - expr: count(ALERTS{alertname="RotaKubernetesErrors",alertstate="firing"})
        eval_time: 45m
        exp_samples: []

  - name: Kubernetes rejects a job's pods, and later fails
    interval: 1m
    input_series:
      - {series: 'rota_kubernetes_api_up{job="rota",instance="c"}', values: '1x70'}
      - {series: 'rota_kubernetes_api_requests_total{job="rota",instance="c"}', values: '0+100x70'}
      - {series: 'rota_kubernetes_api_errors_total{job="rota",instance="c",cause="rejected"}', values: '0+50x70'}
      - {series: 'rota_kubernetes_api_errors_total{job="rota",instance="c",cause="server"}', values: '0x29 20+20x40'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaKubernetesErrors",alertstate="firing"})
        eval_time: 29m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaKubernetesErrors",alertstate="firing"})
        eval_time: 60m
        exp_samples: [{value: 1}]

  - name: a wait that passes 12 hours
    interval: 1m
    input_series:
      - {series: 'rota_queue_longest_wait_seconds{job="rota",instance="c",queue="default"}', values: '42000+60x40'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaLongWait",alertstate="firing"})
        eval_time: 19m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaLongWait",alertstate="firing"})
        eval_time: 35m
        exp_samples: [{value: 1}]

  - name: GPUs that rest, and then stay idle
    interval: 1m
    input_series:
      - {series: 'rota_queue_idle_gpus{job="rota",instance="c",queue="default"}', values: '2x29 0 2x70'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaGpusIdle",alertstate="firing"})
        eval_time: 70m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaGpusIdle",alertstate="firing"})
        eval_time: 95m
        exp_samples: [{value: 1}]

  - name: failures among more successes, and then alone
    interval: 1m
    input_series:
      - {series: 'rota_jobs_ended_total{job="rota",instance="c",state="failed"}', values: '0+1x90'}
      - {series: 'rota_jobs_ended_total{job="rota",instance="c",state="finished"}', values: '0+5x40 200x50'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaManyFailures",alertstate="firing"})
        eval_time: 40m
        exp_samples: []
      - expr: count(ALERTS{alertname="RotaManyFailures",alertstate="firing"})
        eval_time: 80m
        exp_samples: [{value: 1}]

  - name: two failures on a quiet day
    interval: 1m
    input_series:
      - {series: 'rota_jobs_ended_total{job="rota",instance="c",state="failed"}', values: '0x9 1 2x30'}
      - {series: 'rota_jobs_ended_total{job="rota",instance="c",state="finished"}', values: '0x40'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RotaManyFailures",alertstate="firing"})
        eval_time: 30m
        exp_samples: []
