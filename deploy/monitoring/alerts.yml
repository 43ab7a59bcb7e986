# Alerts for a Rota controller. `promtool test rules alerts-test.yml` checks them.
groups:
  - name: rota-controller
    rules:
      - alert: RotaControllerDown
        expr: up{job="rota"} == 0 or absent(up{job="rota"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The controller does not answer. Pods go on running, and no job starts.
          action: Run `rota status`, and read the controller's log. A hung disk also fails scrapes.

      - alert: RotaControllerRestarting
        expr: changes(rota_process_start_time_seconds[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The controller has started {{ $value }} times in 30 minutes.
          action: Read the last lines of its log before each start. It exits if a write fails.

      - alert: RotaDiskFilling
        expr: rota_disk_free_bytes / rota_disk_size_bytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The store's disk has {{ $value | humanizePercentage }} free.
          action: Free or add space, or lower `retention` in the config file.

      # Submissions are refused below 5% of the disk or 256Mi, whichever is less.
      - alert: RotaDiskNearlyFull
        expr: rota_disk_free_bytes < 2^30 and rota_disk_free_bytes / rota_disk_size_bytes < 0.07
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The store's disk has {{ $value | humanize1024 }}B free, and submissions will be refused.
          action: Free or add space now. Delete nothing in the home's store folder.

      - alert: RotaSlowSyncs
        expr: histogram_quantile(0.9, rate(rota_log_sync_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Syncs of the log are slow, and every command waits for one.
          action: Find what else writes to that disk, or move the home to a local SSD.

      # A quantile would lose the few long turns among the many short ones.
      - alert: RotaLoopStalling
        expr: >
          increase(rota_loop_lag_seconds_count[10m])
          - ignoring (le) increase(rota_loop_lag_seconds_bucket{le=~"1(\\.0)?"}[10m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The controller has stood still for over a second, three times in 10 minutes.
          action: Check its machine for swapping, a CPU limit, or pods that crowd it out.

      - alert: RotaLoopSaturated
        expr: rate(rota_loop_lag_seconds_sum[5m]) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The controller's loop is busy over 90% of the time.
          action: Look for a client that polls or submits in a tight loop. `rota events -f` shows changes.

  - name: rota-nodes
    rules:
      # A node that is gone for good stays lost, so this ends after an hour.
      - alert: RotaNodeLost
        expr: >
          rota_nodes{state="lost"} > 0
          and on (job, instance) increase(rota_events_total{type="NodeLost"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: A node was lost in the last hour, and its pods with it.
          action: "`rota nodes` names it. Check the machine, its network and its agent."

      - alert: RotaNodeUnreachable
        expr: avg_over_time(rota_nodes{state="unreachable"}[15m]) > 0.3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Nodes keep dropping their connections, or stay out of reach.
          action: "`rota events` names them. Check their network and their agents' logs."

      - alert: RotaNodeQuarantined
        expr: rota_nodes{state="quarantined"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A node takes no work, since jobs or its health check failed there.
          action: "`rota nodes` says why. Mend it, and run `rota node enable NODE`."

  - name: rota-kubernetes
    rules:
      - alert: RotaKubernetesUnreachable
        expr: rota_kubernetes_api_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The controller cannot use the Kubernetes API, so jobs with an image wait.
          action: "`rota status` says why. Check the API server and the controller's credentials."

      # A rejected request is most often one job's fault.
      - alert: RotaKubernetesErrors
        expr: >
          sum without (cause) (rate(rota_kubernetes_api_errors_total{cause!="rejected"}[10m]))
          / rate(rota_kubernetes_api_requests_total[10m]) > 0.1
          and rota_kubernetes_api_up == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to Kubernetes fail."
          action: Check the API server's load, and the controller's role and the namespace's quota.

  - name: rota-jobs
    rules:
      - alert: RotaLongWait
        expr: rota_queue_longest_wait_seconds > 12 * 3600
        for: 10m
        labels: {severity: info}
        annotations:
          summary: A job in queue {{ $labels.queue }} has waited for over 12 hours.
          action: "`rota top` lists it, `rota why JOB` says why, and `rota demand` what is lacking."

      - alert: RotaGpusIdle
        expr: rota_queue_idle_gpus >= 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Queue {{ $labels.queue }} has held idle GPUs for an hour.
          action: "`rota top --sort gpu` shows whose they are. A `stallLimit` ends jobs that hang."

      - alert: RotaManyFailures
        expr: >
          sum without (state) (increase(rota_jobs_ended_total{state="failed"}[30m])) >= 10
          and sum without (state) (increase(rota_jobs_ended_total{state="failed"}[30m]))
          > sum without (state) (increase(rota_jobs_ended_total{state="finished"}[30m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More jobs have failed than finished in the last 30 minutes.
          action: Look for a common node, mount or user with `rota list --state failed` and `rota why JOB`.
