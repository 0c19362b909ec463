groups:
  - name: downscaler
    rules:
      - alert: DownscalerNotRunning
        expr: absent((kubedownscaler_leader == 1) and (kubedownscaler_synced == 1))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No downscaler is in charge, so sleeping workloads will not wake.
      - alert: DownscalerCannotScale
        expr: sum by (namespace) (kubedownscaler_scaling_errors{type!="invalid_scaling_value_errors"}) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Writes in {{ $labels.namespace }} keep failing; see its ScaleFailed Events.
      - alert: DownscalerWorkloadNotReady
        expr: sum by (namespace) (kubedownscaler_not_ready_workloads) > 0
        labels: {severity: warning}
        annotations:
          summary: A workload in {{ $labels.namespace }} did not become ready after waking; see its NotReady Events.
      - alert: DownscalerInvalidSettings
        expr: sum by (namespace) (kubedownscaler_invalid_workloads) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A setting in {{ $labels.namespace }} is invalid; see its InvalidConfiguration Events.
      - alert: DownscalerFileRejected
        expr: max by (file) (kubedownscaler_file_rejected) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The downscaler's {{ $labels.file }} is broken, so the last good one stays in use; see `downscaler doctor`.
      - alert: DownscalerStandingDown
        expr: sum by (namespace) (kubedownscaler_standing_down_workloads) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Another controller keeps waking a workload in {{ $labels.namespace }}; see its StandingDown Events.
      - alert: DownscalerPaused
        expr: sum by (namespace) (kubedownscaler_paused_workloads) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Scaling in {{ $labels.namespace }} is paused, so nothing there sleeps or wakes; see `downscaler doctor`.
      - alert: DownscalerLate
        expr: histogram_quantile(0.99, sum by (le) (rate(kubedownscaler_edge_lateness_seconds_bucket[30m]))) > 300
        labels: {severity: warning}
        annotations:
          summary: Writes come more than five minutes after their schedule edge; raise --qps or split the cluster.
      - alert: DownscalerApiErrors
        expr: sum(rate(kubedownscaler_api_errors_total{code!="403"}[10m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The downscaler's requests to the API server keep failing.
      # It pages nobody, and is there to inhibit others. It lasts until what was woken is ready.
      - alert: NamespaceAsleep
        expr: >-
          sum by (namespace) (kubedownscaler_downscaled_workloads) > 0
          unless sum by (namespace) (kubedownscaler_upscaled_workloads) > 0
          or sum by (namespace) (max_over_time(kubedownscaler_waking_workloads[3m])) > 0
          and on (namespace) ALERTS{alertname="NamespaceAsleep"}
        labels: {severity: none}
        annotations:
          summary: All that has a schedule in {{ $labels.namespace }} is asleep.
