rules:
  - name: office-hours
    namespaceSelector: env in (dev,staging)
    set:
      uptime: Mon-Fri 08:00-19:00 Europe/Berlin
      wake-ahead: auto     # Be ready at 08:00.
      overtime: 3h         # Stay up while someone is still working.
      wake-on-request: 1h  # Wake for a visitor.
  - name: night-jobs
    selector: night-job=true
    set: {wake-on-job: 2h}
