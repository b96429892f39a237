# For promtool. Each alert fires on its fault, and none does on a busy, healthy worker.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - name: a backlog that shrinks
    interval: 1m
    input_series:
      - {series: 'paperwire_ready{job="p"}', values: 1x60}
      - {series: 'paperwire_stalled{job="p"}', values: 0x60}
      - {series: 'paperwire_lag_records{job="p"}', values: 900000-10000x60}
      - {series: 'paperwire_records_total{job="p"}', values: 0+10000x60}
      - {series: 'paperwire_events_total{job="p"}', values: 0+9990x60}
      - {series: 'paperwire_dead_letters_total{job="p"}', values: 0+10x60}
      - {series: 'paperwire_events_without_topics_total{job="p"}', values: 0+300x60}
      - {series: 'paperwire_expired_records_total{job="p"}', values: 0x60}
      - {series: 'paperwire_send_failures_total{job="p"}', values: 0x10 3x50}
      - {series: 'paperwire_missing_topics{job="p"}', values: 0x60}
      - {series: 'paperwire_last_rewind_timestamp_seconds{job="p"}', values: 0x60}
      - {series: 'paperwire_schema_registry_waiting{job="p"}', values: 0x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 50m, exp_samples: []}
  - name: every fault
    interval: 1m
    input_series:
      - {series: 'paperwire_ready{job="p"}', values: 0x60}
      - {series: 'paperwire_stalled{job="p"}', values: 1x60}
      - {series: 'paperwire_lag_records{job="p"}', values: 20000+100x60}
      - {series: 'paperwire_records_total{job="p"}', values: 0+1000x60}
      - {series: 'paperwire_events_total{job="p"}', values: 0+900x60}
      - {series: 'paperwire_dead_letters_total{job="p"}', values: 0+100x60}
      - {series: 'paperwire_events_without_topics_total{job="p"}', values: 0+400x60}
      - {series: 'paperwire_expired_records_total{job="p"}', values: 7x60}
      - {series: 'paperwire_send_failures_total{job="p"}', values: 0+30x60}
      - {series: 'paperwire_missing_topics{job="p"}', values: 0x60}
      - {series: 'paperwire_last_rewind_timestamp_seconds{job="p"}', values: 0x20 1200x40}
      - {series: 'paperwire_schema_registry_waiting{job="p"}', values: 1x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="PaperwireDeadLetters"}', value: 1}
          - {labels: '{alertname="PaperwireDown"}', value: 1}
          - {labels: '{alertname="PaperwireInputExpired"}', value: 1}
          - {labels: '{alertname="PaperwireLagging"}', value: 1}
          - {labels: '{alertname="PaperwireNoTopics"}', value: 1}
          - {labels: '{alertname="PaperwireRegistryUnavailable"}', value: 1}
          - {labels: '{alertname="PaperwireSendFailures"}', value: 1}
          - {labels: '{alertname="PaperwireStalled"}', value: 1}
          - {labels: '{alertname="PaperwireTopicRecreated"}', value: 1}
