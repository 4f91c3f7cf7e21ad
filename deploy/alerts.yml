# For Prometheus, with every process scraped in a job named heatbalance.
# docs/operations.md says what to do about each.
groups:
  - name: heatbalance
    rules:
      - alert: HeatBalanceNotReady
        expr: up{job="heatbalance"} == 0 or heatbalance_ready == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is down, or cannot do its work"

      # A target that has left discovery has no series, so no other rule sees it.
      - alert: HeatBalanceRoleMissing
        expr: >-
          absent(heatbalance_role{role="gateway"}) or
          absent(heatbalance_role{role="accounts"}) or
          absent(heatbalance_role{role="datasets"}) or
          absent(heatbalance_role{role="ingest"}) or
          absent(heatbalance_role{role="calculator"}) or
          absent(heatbalance_role{role="runs"}) or
          absent(heatbalance_role{role="alerts"}) or
          absent(heatbalance_role{role="sender"}) or
          absent(heatbalance_role{role="dispatcher"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No process that is scraped runs {{ $labels.role }}"

      - alert: HeatBalanceRefusesRequests
        expr: sum(rate(heatbalance_http_requests_total{status=~"5.."}[5m])) / sum(rate(heatbalance_http_requests_total[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests get a 5xx"

      - alert: HeatBalanceQueueUnattended
        expr: max by (queue) (heatbalance_queue_consumers) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Nothing consumes {{ $labels.queue }}"

      - alert: HeatBalanceQueueBehind
        expr: max by (queue) (heatbalance_queue_age_seconds{queue!~".*-bulk-.*"}) > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.queue }} is {{ $value | humanizeDuration }} behind"

      - alert: HeatBalanceParkedMessages
        expr: max by (queue) (heatbalance_parked_messages) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} messages of {{ $labels.queue }} are parked"

      - alert: HeatBalanceOutboxLags
        expr: max by (service) (heatbalance_outbox_lag_seconds) > 60
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Events of {{ $labels.service }} have waited {{ $value | humanizeDuration }}"

      - alert: HeatBalanceCacheUnused
        expr: sum(rate(heatbalance_dataset_reads_total{cache="hit"}[15m])) / sum(rate(heatbalance_dataset_reads_total[15m])) < 0.5 and sum(rate(heatbalance_dataset_reads_total[15m])) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of the dataset reads come from Redis"

      - alert: HeatBalanceDeliveriesFail
        expr: sum(increase(heatbalance_delivery_outcomes_total{status=~"failed|waiting"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Notifications are not getting through"

      - alert: HeatBalanceReportsFail
        expr: sum(increase(heatbalance_report_outcomes_total{status=~"failed|rejected"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "A report has failed, or was rejected"

      - alert: HeatBalanceCannotArchive
        expr: sum(increase(heatbalance_archive_failures_total[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "Reports cannot be archived, so none is sent"
