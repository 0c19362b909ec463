# Every workload in the namespace takes this schedule, unless it has its own.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  annotations:
    downscaler/uptime: Mon-Fri 07:30-20:30 Europe/Berlin
