groups:
  # These are for a team's chat, and for nobody's pager.
  - name: downscaler-notices
    rules:
      - alert: NamespaceSleepsSoon
        expr: min by (namespace) (kubedownscaler_next_sleep_timestamp_seconds) - time() > 0 < 30 * 60
        labels: {severity: none}
        annotations:
          summary: Namespace {{ $labels.namespace }} is due to sleep in {{ $value | humanizeDuration }}.
          portal: https://downscaler.example.com/?namespace={{ $labels.namespace }}
      - alert: NamespaceWokeLate
        expr: max by (namespace, cause) (kubedownscaler_late_morning) > 0
        labels: {severity: none}
        annotations:
          summary: Namespace {{ $labels.namespace }} was not ready on time. {{ $labels.cause }}
          portal: https://downscaler.example.com/?namespace={{ $labels.namespace }}
