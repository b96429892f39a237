groups:
  - name: paperwire
    rules:
      - alert: PaperwireLagging
        expr: |
          sum by (job) (paperwire_lag_records) > 10000
          and sum by (job) (paperwire_lag_records) >= sum by (job) (paperwire_lag_records offset 5m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} papers are waiting, and the lag is not shrinking."
          runbook: docs/runbook.md#paperwirelagging

      - alert: PaperwireStalled
        expr: paperwire_stalled == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lag and has stopped committing, although Kafka responds."
          runbook: docs/runbook.md#paperwirestalled

      # Workers report the lag, so PaperwireLagging cannot fire while none is running.
      - alert: PaperwireDown
        expr: absent(paperwire_ready == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker is ready.
          runbook: docs/runbook.md#paperwiredown

      - alert: PaperwireDeadLetters
        expr: |
          sum by (job) (rate(paperwire_dead_letters_total[15m])) / sum by (job) (rate(paperwire_records_total[15m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of records become dead letters."
          runbook: docs/runbook.md#paperwiredeadletters

      - alert: PaperwireNoTopics
        expr: |
          sum by (job) (rate(paperwire_events_without_topics_total[30m])) / sum by (job) (rate(paperwire_events_total[30m])) > 0.2
          and sum by (job) (increase(paperwire_events_total[30m])) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of papers get no topic."
          runbook: docs/runbook.md#paperwirenotopics

      # The count rises as a worker starts, often before its first scrape, where increase() sees nothing.
      - alert: PaperwireInputExpired
        expr: |
          increase(paperwire_expired_records_total[1h]) > 0
          or (paperwire_expired_records_total > 0 unless paperwire_expired_records_total offset 1h)
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted papers before a worker had read them.
          runbook: docs/runbook.md#paperwireinputexpired

      - alert: PaperwireSendFailures
        expr: rate(paperwire_send_failures_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Kafka keeps rejecting the writes of {{ $labels.instance }}."
          runbook: docs/runbook.md#paperwiresendfailures

      - alert: PaperwireTopicRecreated
        expr: |
          paperwire_missing_topics > 0
          or (paperwire_last_rewind_timestamp_seconds > 0 and time() - paperwire_last_rewind_timestamp_seconds < 3600)
        labels: {severity: warning}
        annotations:
          summary: A topic was deleted or recreated, so the workers read their input from its start.
          runbook: docs/runbook.md#paperwiretopicrecreated

      - alert: PaperwireRegistryUnavailable
        expr: paperwire_schema_registry_waiting == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is waiting for the Schema Registry."
          runbook: docs/runbook.md#paperwireregistryunavailable
