# Quiet nights. Merge the route, the receiver and the inhibit rule into your own Alertmanager's configuration.
route:
  receiver: on-call
  routes:
    - {matchers: [alertname = NamespaceAsleep], receiver: nobody}
receivers:
  - name: on-call
  - name: nobody
inhibit_rules:
  - source_matchers: [alertname = NamespaceAsleep]
    # Our own alerts say that something will not wake.
    target_matchers: ['namespace =~ ".+"', 'alertname !~ "Downscaler.*"']
    # Use the label by which your alerts name their cluster. Otherwise a namespace that sleeps in one cluster mutes
    # the namespace of the same name in every other.
    equal: [namespace, cluster]
