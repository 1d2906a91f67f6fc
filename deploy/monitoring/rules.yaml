# Prometheus rules for kvbridge's meters and for its vLLM connector's. The dashboard needs the recorded series too.
# docs/runbook.md says what to do about each alert.
groups:
  - name: kvbridge-recorded
    rules:
      - record: kvbridge:moved_bytes:rate5m
        expr: >-
          sum by (job, instance, path) (rate(kvbridge_moved_bytes_total{operation=~"read-copy|write-copy"}[5m]))
          or sum by (job, instance, path) (rate(vllm:kvbridge_loaded_bytes_total[5m]))
      - record: kvbridge:transfers:rate5m
        expr: >-
          sum by (job, instance, reason) (rate(kvbridge_operations_seconds_count{operation=~"read-transfer|write-transfer"}[5m]))
          or sum by (job, instance, reason) (label_replace(
          label_replace(rate(vllm:kvbridge_operations_total{operation="load"}[5m]), "reason", "$1", "result", "(.*)"),
          "reason", "NONE", "result", "OK"))

  - name: kvbridge-alerts
    rules:
      - alert: KvbridgeQuarantine
        expr: kvbridge_healthy == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has quarantined memory, or its bridge has stopped"
          runbook: docs/runbook.md#a-quarantine

      - alert: KvbridgeOldHold
        expr: kvbridge_oldest_hold_seconds > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "An operation on {{ $labels.instance }} has held blocks for more than ten minutes"
          runbook: docs/runbook.md#an-old-hold

      # It stays silent in a job that has not used RDMA or NIXL for a day.
      - alert: KvbridgeFellBackToTcp
        expr: >-
          sum by (job, instance) (kvbridge:moved_bytes:rate5m{path=~".*tcp.*"})
          / sum by (job, instance) (kvbridge:moved_bytes:rate5m) > 0.1
          and on (job) max_over_time(kvbridge:moved_bytes:rate5m{path=~"(rdma|nixl).*"}[1d]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} moves more than a tenth of its bytes over TCP, in a job that uses RDMA or NIXL"
          runbook: docs/runbook.md#a-fall-back-to-tcp

      # A cancel is the engine's own choice, for instance when a client leaves.
      - alert: KvbridgeTransfersFailing
        expr: >-
          sum by (job, instance) (kvbridge:transfers:rate5m{reason!~"NONE|CANCELLED|PEER_CANCELLED"})
          / sum by (job, instance) (kvbridge:transfers:rate5m) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "More than 5% of the transfers of {{ $labels.instance }} fail"
          runbook: docs/runbook.md#failing-transfers

      # A job is one store. The day includes the fall, so a rate that stays low becomes the usual one.
      - alert: KvbridgeHitRateFalling
        expr: >-
          sum by (job) (rate(kvbridge_store_hits_total[15m])) / sum by (job) (rate(kvbridge_store_lookup_keys_total[15m]))
          < 0.7 * sum by (job) (rate(kvbridge_store_hits_total[1d])) / sum by (job) (rate(kvbridge_store_lookup_keys_total[1d]))
          and sum by (job) (rate(kvbridge_store_lookup_keys_total[15m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The hit rate of the store {{ $labels.job }} is under 70% of its rate over the last day"
          runbook: docs/runbook.md#a-falling-hit-rate

      - alert: KvbridgeTierSkipped
        expr: avg_over_time(kvbridge_store_skipped[10m]) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is doing without its {{ $labels.tier }} tier"
          runbook: docs/runbook.md#a-falling-hit-rate
