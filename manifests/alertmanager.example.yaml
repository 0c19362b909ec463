# Quiet nights, and notices for teams. Merge the routes, the receivers and the inhibit rule into your own
# Alertmanager's configuration.
route:
  receiver: on-call
  routes:
    - {matchers: [alertname = NamespaceAsleep], receiver: nobody}
    # A notice goes to the team's chat, or else to nobody.
    - matchers: ['alertname =~ "NamespaceSleepsSoon|NamespaceWokeLate"']
      receiver: nobody
      group_by: [alertname, namespace]
      routes:
        - {matchers: ['namespace =~ "shop-.*"'], receiver: shop-chat}
receivers:
  - name: on-call
  - name: nobody
  - name: shop-chat
    slack_configs:
      - api_url: https://hooks.slack.example/services/YOURS
        channel: "#shop"
        text: "{{ range .Alerts }}{{ .Annotations.summary }} {{ .Annotations.portal }}\n{{ end }}"
inhibit_rules:
  - source_matchers: [alertname = NamespaceAsleep]
    # Our own alerts say that something will not wake, or has not.
    target_matchers: ['namespace =~ ".+"', 'alertname !~ "Downscaler.*|NamespaceSleepsSoon|NamespaceWokeLate"']
    # Use the label by which your alerts name their cluster. Otherwise a namespace that sleeps in one cluster mutes
    # the namespace of the same name in every other.
    equal: [namespace, cluster]
