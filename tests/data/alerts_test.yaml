rule_files: [../../manifests/chart/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'kubedownscaler_leader{pod="a"}', values: 1x10 0x20}
      - {series: 'kubedownscaler_synced{pod="a"}', values: 1x30}
      - {series: 'kubedownscaler_scaling_errors{namespace="shop",type="generic_errors"}', values: 0x10 1x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: DownscalerNotRunning, exp_alerts: []}
      - {eval_time: 15m, alertname: DownscalerCannotScale, exp_alerts: []}
      - eval_time: 20m
        alertname: DownscalerNotRunning
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No downscaler is in charge, so sleeping workloads will not wake."}
      - eval_time: 25m
        alertname: DownscalerCannotScale
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop}
            exp_annotations: {summary: Writes in shop keep failing; see its ScaleFailed Events.}
  - interval: 1m
    input_series:
      - {series: 'kubedownscaler_paused_workloads{namespace="shop"}', values: 2x90}
      - {series: 'kubedownscaler_file_rejected{file="policy",pod="a"}', values: 0x20 1x20}
    alert_rule_test:
      - {eval_time: 22m, alertname: DownscalerFileRejected, exp_alerts: []}
      - eval_time: 30m
        alertname: DownscalerFileRejected
        exp_alerts:
          - exp_labels: {severity: warning, file: policy}
            exp_annotations: {summary: "The downscaler's policy is broken, so the last good one stays in use; see `downscaler doctor`."}
      - {eval_time: 30m, alertname: DownscalerPaused, exp_alerts: []}
      - eval_time: 70m
        alertname: DownscalerPaused
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop}
            exp_annotations: {summary: "Scaling in shop is paused, so nothing there sleeps or wakes; see `downscaler doctor`."}
  - interval: 1m
    input_series:
      - {series: 'kubedownscaler_downscaled_workloads{namespace="shop"}', values: 2x9 0x30}
      - {series: 'kubedownscaler_upscaled_workloads{namespace="shop"}', values: 0x9 2x30}
      - {series: 'kubedownscaler_waking_workloads{namespace="shop"}', values: 0x9 2x3 0x16 1x9}
      - {series: 'kubedownscaler_downscaled_workloads{namespace="half"}', values: 1x40}
      - {series: 'kubedownscaler_upscaled_workloads{namespace="half"}', values: 1x40}
    alert_rule_test:
      - eval_time: 14m
        alertname: NamespaceAsleep
        exp_alerts:
          - exp_labels: {severity: none, namespace: shop}
            exp_annotations: {summary: All that has a schedule in shop is asleep.}
      - {eval_time: 20m, alertname: NamespaceAsleep, exp_alerts: []}
      - {eval_time: 35m, alertname: NamespaceAsleep, exp_alerts: []}
