# promtool test rules rules-test.yaml: each alert fires for the instance at fault, and for no other.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'kvbridge_healthy{instance="a"}', values: 1 1 0}
      - {series: 'kvbridge_healthy{instance="b"}', values: 1 1 1}
      - {series: 'kvbridge_oldest_hold_seconds{instance="a"}', values: 0+60x20}
      - {series: 'kvbridge_oldest_hold_seconds{instance="b"}', values: 30+0x20}
    alert_rule_test:
      - {eval_time: 1m, alertname: KvbridgeQuarantine}
      - eval_time: 2m
        alertname: KvbridgeQuarantine
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a has quarantined memory, or its bridge has stopped
              runbook: docs/runbook.md#a-quarantine
      - {eval_time: 12m, alertname: KvbridgeOldHold}
      - eval_time: 17m
        alertname: KvbridgeOldHold
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: An operation on a has held blocks for more than ten minutes
              runbook: docs/runbook.md#an-old-hold

  # a falls back after ten minutes, c has been on TCP since it started, and d's job has never had anything else.
  - interval: 1m
    input_series:
      - {series: 'kvbridge_moved_bytes_total{job="j",instance="a",operation="read-copy",path="rdma"}', values: 0+100x10 1000+0x30}
      - {series: 'kvbridge_moved_bytes_total{job="j",instance="a",operation="read-copy",path="tcp+staged"}', values: 0+0x10 100+100x30}
      - {series: 'vllm:kvbridge_loaded_bytes_total{job="v",instance="b",path="rdma+dma-buf"}', values: 0+100x40}
      - {series: 'vllm:kvbridge_loaded_bytes_total{job="v",instance="c",path="tcp"}', values: 0+100x40}
      - {series: 'kvbridge_moved_bytes_total{job="k",instance="d",operation="read-copy",path="tcp"}', values: 0+100x40}
    alert_rule_test:
      - {eval_time: 9m, alertname: KvbridgeFellBackToTcp}
      - eval_time: 30m
        alertname: KvbridgeFellBackToTcp
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: a}
            exp_annotations:
              summary: a moves more than a tenth of its bytes over TCP, in a job that uses RDMA or NIXL
              runbook: docs/runbook.md#a-fall-back-to-tcp
          - exp_labels: {severity: warning, job: v, instance: c}
            exp_annotations:
              summary: c moves more than a tenth of its bytes over TCP, in a job that uses RDMA or NIXL
              runbook: docs/runbook.md#a-fall-back-to-tcp

  - interval: 1m
    input_series:
      - {series: 'kvbridge_operations_seconds_count{instance="a",operation="read-transfer",reason="NONE"}', values: 0+90x20}
      - {series: 'kvbridge_operations_seconds_count{instance="a",operation="read-transfer",reason="PEER_LOST"}', values: 0+10x20}
      - {series: 'vllm:kvbridge_operations_total{instance="b",operation="load",result="OK"}', values: 0+50x20}
      - {series: 'vllm:kvbridge_operations_total{instance="b",operation="load",result="CANCELLED"}', values: 0+50x20}
      - {series: 'vllm:kvbridge_operations_total{instance="c",operation="load",result="TIMED_OUT"}', values: 0+5x20}
    alert_rule_test:
      - {eval_time: 5m, alertname: KvbridgeTransfersFailing}
      - eval_time: 15m
        alertname: KvbridgeTransfersFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: More than 5% of the transfers of a fail
              runbook: docs/runbook.md#failing-transfers
          - exp_labels: {severity: warning, instance: c}
            exp_annotations:
              summary: More than 5% of the transfers of c fail
              runbook: docs/runbook.md#failing-transfers

  # After three hours the hit rates of "falls" and "idle" drop from 0.8 to 0.2. That of "low" has always been 0.2.
  - interval: 1m
    input_series:
      - {series: 'kvbridge_store_lookup_keys_total{job="falls",instance="a"}', values: 0+1000x240}
      - {series: 'kvbridge_store_hits_total{job="falls",instance="a",tier="memory"}', values: 0+200x240}
      - {series: 'kvbridge_store_hits_total{job="falls",instance="a",tier="disk"}', values: 0+600x180 108000+0x60}
      - {series: 'kvbridge_store_skipped{job="falls",instance="a",tier="disk"}', values: 0+0x180 1+0x60}
      - {series: 'kvbridge_store_lookup_keys_total{job="low",instance="b"}', values: 0+1000x240}
      - {series: 'kvbridge_store_hits_total{job="low",instance="b",tier="memory"}', values: 0+200x240}
      - {series: 'kvbridge_store_lookup_keys_total{job="idle",instance="c"}', values: 0+10x240}
      - {series: 'kvbridge_store_hits_total{job="idle",instance="c",tier="memory"}', values: 0+8x180 1442+2x60}
    alert_rule_test:
      - {eval_time: 3h, alertname: KvbridgeHitRateFalling}
      - {eval_time: 3h, alertname: KvbridgeTierSkipped}
      - eval_time: 3h30m
        alertname: KvbridgeHitRateFalling
        exp_alerts:
          - exp_labels: {severity: warning, job: falls}
            exp_annotations:
              summary: The hit rate of the store falls is under 70% of its rate over the last day
              runbook: docs/runbook.md#a-falling-hit-rate
      - eval_time: 3h30m
        alertname: KvbridgeTierSkipped
        exp_alerts:
          - exp_labels: {severity: warning, job: falls, instance: a, tier: disk}
            exp_annotations:
              summary: a is doing without its disk tier
              runbook: docs/runbook.md#a-falling-hit-rate
