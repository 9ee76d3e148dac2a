# For `promtool test rules`. Samples are a minute apart, from time 0; `_` is a missed scrape.
rule_files: [../../helm/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: 20 s of stalls fire, through a failed scrape, and then resolve
    interval: 1m
    input_series:
      - series: 'apiserver_log_etcd_stalled_seconds_total{cluster="prod", instance="cp-1"}'
        values: 0 0 8 20 stale 20x10
    alert_rule_test:
      - {alertname: ApiserverEtcdStalling, eval_time: 2m, exp_alerts: []}
      - alertname: ApiserverEtcdStalling
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, instance: cp-1}
            exp_annotations:
              summary: Requests are waiting for etcd.
              description: >-
                kube-apiserver on cp-1 had requests waiting for etcd during 20 s of the last 5
                minutes.
              runbook_url: docs/alerts.md#apiserveretcdstalling
              dashboard_url: &cp-1 http://localhost:3000/d/apiserver-log-exporter?from=now-1h&to=now&var-cluster=prod&var-node=cp-1
      - {alertname: ApiserverEtcdStalling, eval_time: 9m, exp_alerts: []}

  - name: a bootstrap's short stalls do not fire
    interval: 1m
    input_series:
      - series: 'apiserver_log_etcd_stalled_seconds_total{cluster="prod", instance="cp-1"}'
        values: 0 4 12x10
    alert_rule_test:
      - {alertname: ApiserverEtcdStalling, eval_time: 2m, exp_alerts: []}
      - {alertname: ApiserverEtcdStalling, eval_time: 4m, exp_alerts: []}

  - name: old stalls do not fire, at a first start or when counted again after a restart
    interval: 1m
    input_series:
      - series: 'apiserver_log_etcd_stalled_seconds_total{cluster="prod", instance="cp-1"}'
        values: 900x5 stale 700x10
    alert_rule_test:
      - {alertname: ApiserverEtcdStalling, eval_time: 0m, exp_alerts: []}
      - {alertname: ApiserverEtcdStalling, eval_time: 3m, exp_alerts: []}
      - {alertname: ApiserverEtcdStalling, eval_time: 7m, exp_alerts: []}
      - {alertname: ApiserverEtcdStalling, eval_time: 9m, exp_alerts: []}

  - name: a lease's first request at risk fires, and then resolves
    interval: 1m
    input_series:
      - series: 'apiserver_log_lease_last_at_risk_timestamp_seconds{cluster="prod", instance="cp-1", lease="kube-system/kube-scheduler"}'
        values: _x10 590x10
    alert_rule_test:
      - {alertname: ApiserverLeaderLeaseAtRisk, eval_time: 9m, exp_alerts: []}
      - alertname: ApiserverLeaderLeaseAtRisk
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: prod, instance: cp-1, lease: kube-system/kube-scheduler}
            exp_annotations:
              summary: A leader may lose its lease and exit.
              description: >-
                A request on the lease kube-system/kube-scheduler failed or took half its
                deadline, at kube-apiserver on cp-1, 10s ago.
              runbook_url: docs/alerts.md#apiserverleaderleaseatrisk
              dashboard_url: *cp-1
      - {alertname: ApiserverLeaderLeaseAtRisk, eval_time: 15m, exp_alerts: []}

  - name: an old request at risk does not fire, at a first start or a restart
    interval: 1m
    input_series:
      - series: 'apiserver_log_lease_last_at_risk_timestamp_seconds{cluster="prod", instance="cp-1", lease="kube-system/kube-scheduler"}'
        values: _x20 60x3 stale 60x3
    alert_rule_test:
      - {alertname: ApiserverLeaderLeaseAtRisk, eval_time: 20m, exp_alerts: []}
      - {alertname: ApiserverLeaderLeaseAtRisk, eval_time: 25m, exp_alerts: []}

  - name: a webhook's first fail-open fires, alone, and then resolves
    interval: 1m
    input_series:
      - series: 'apiserver_log_webhook_last_failure_timestamp_seconds{cluster="prod", instance="cp-1", webhook="policy.example.com", mode="open"}'
        values: _x10 590x10
      - series: 'apiserver_log_webhook_last_failure_timestamp_seconds{cluster="prod", instance="cp-1", webhook="other.example.com", mode="closed"}'
        values: _x10 590x10
    alert_rule_test:
      - {alertname: ApiserverWebhookFailingOpen, eval_time: 9m, exp_alerts: []}
      - alertname: ApiserverWebhookFailingOpen
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, instance: cp-1, webhook: policy.example.com, mode: open}
            exp_annotations:
              summary: Requests are admitted without a policy check.
              description: >-
                kube-apiserver on cp-1 could not call the webhook policy.example.com and skipped
                it, last 10s ago.
              runbook_url: docs/alerts.md#apiserverwebhookfailingopen
              dashboard_url: *cp-1
      - {alertname: ApiserverWebhookFailingOpen, eval_time: 15m, exp_alerts: []}

  - name: an old fail-open does not fire, at a first start or a restart
    interval: 1m
    input_series:
      - series: 'apiserver_log_webhook_last_failure_timestamp_seconds{cluster="prod", instance="cp-1", webhook="policy.example.com", mode="open"}'
        values: _x20 60x3 stale 60x3
    alert_rule_test:
      - {alertname: ApiserverWebhookFailingOpen, eval_time: 20m, exp_alerts: []}
      - {alertname: ApiserverWebhookFailingOpen, eval_time: 25m, exp_alerts: []}

  - name: a webhook's first fail-closed fires, alone, and then resolves
    interval: 1m
    input_series:
      - series: 'apiserver_log_webhook_last_failure_timestamp_seconds{cluster="prod", instance="cp-1", webhook="policy.example.com", mode="closed"}'
        values: _x10 590x10
      - series: 'apiserver_log_webhook_last_failure_timestamp_seconds{cluster="prod", instance="cp-1", webhook="other.example.com", mode="open"}'
        values: _x10 590x10
    alert_rule_test:
      - {alertname: ApiserverWebhookFailingClosed, eval_time: 9m, exp_alerts: []}
      - alertname: ApiserverWebhookFailingClosed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: prod, instance: cp-1, webhook: policy.example.com, mode: closed}
            exp_annotations:
              summary: Requests are refused because a webhook does not answer.
              description: >-
                kube-apiserver on cp-1 could not call the webhook policy.example.com and refused
                the request, last 10s ago.
              runbook_url: docs/alerts.md#apiserverwebhookfailingclosed
              dashboard_url: *cp-1
      - {alertname: ApiserverWebhookFailingClosed, eval_time: 15m, exp_alerts: []}

  - name: an old fail-closed does not fire, at a first start or a restart
    interval: 1m
    input_series:
      - series: 'apiserver_log_webhook_last_failure_timestamp_seconds{cluster="prod", instance="cp-1", webhook="policy.example.com", mode="closed"}'
        values: _x20 60x3 stale 60x3
    alert_rule_test:
      - {alertname: ApiserverWebhookFailingClosed, eval_time: 20m, exp_alerts: []}
      - {alertname: ApiserverWebhookFailingClosed, eval_time: 25m, exp_alerts: []}

  - name: a webhook's first burst of slow calls fires, though its series is new
    interval: 1m
    input_series:
      - series: 'apiserver_log_exporter_build_info{cluster="prod", instance="cp-1", version="1"}'
        values: 1x40
      - series: 'apiserver_log_slow_webhook_call_duration_seconds_count{cluster="prod", instance="cp-1", webhook="slow.example.com"}'
        values: _x15 7x25
      - series: 'apiserver_log_slow_webhook_call_duration_seconds_bucket{cluster="prod", instance="cp-1", webhook="slow.example.com", le="1.0"}'
        values: _x15 1x25
    alert_rule_test:
      - {alertname: ApiserverWebhookSlow, eval_time: 14m, exp_alerts: []}
      - alertname: ApiserverWebhookSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, instance: cp-1, webhook: slow.example.com}
            exp_annotations:
              summary: A webhook is holding requests up.
              description: >-
                6 calls from kube-apiserver on cp-1 to the webhook slow.example.com took over 1 s
                in the last 10 minutes.
              runbook_url: docs/alerts.md#apiserverwebhookslow
              dashboard_url: *cp-1
      - {alertname: ApiserverWebhookSlow, eval_time: 26m, exp_alerts: []}

  - name: slow calls fire on top of old ones, in the first minutes of an exporter
    interval: 1m
    input_series:
      - series: 'apiserver_log_exporter_build_info{cluster="prod", instance="cp-1", version="1"}'
        values: 1x40
      - series: 'apiserver_log_slow_webhook_call_duration_seconds_count{cluster="prod", instance="cp-1", webhook="slow.example.com"}'
        values: 100 104 105x20
      - series: 'apiserver_log_slow_webhook_call_duration_seconds_bucket{cluster="prod", instance="cp-1", webhook="slow.example.com", le="1"}'
        values: 10x22
    alert_rule_test:
      - {alertname: ApiserverWebhookSlow, eval_time: 1m, exp_alerts: []}
      - alertname: ApiserverWebhookSlow
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, instance: cp-1, webhook: slow.example.com}
            exp_annotations:
              summary: A webhook is holding requests up.
              description: >-
                5 calls from kube-apiserver on cp-1 to the webhook slow.example.com took over 1 s
                in the last 10 minutes.
              runbook_url: docs/alerts.md#apiserverwebhookslow
              dashboard_url: *cp-1
      - {alertname: ApiserverWebhookSlow, eval_time: 13m, exp_alerts: []}

  - name: quick calls inside slow requests do not fire
    interval: 1m
    input_series:
      - series: 'apiserver_log_exporter_build_info{cluster="prod", instance="cp-1", version="1"}'
        values: 1x40
      - series: 'apiserver_log_slow_webhook_call_duration_seconds_count{cluster="prod", instance="cp-1", webhook="slow.example.com"}'
        values: 0+50x20
      - series: 'apiserver_log_slow_webhook_call_duration_seconds_bucket{cluster="prod", instance="cp-1", webhook="slow.example.com", le="1.0"}'
        values: 0+50x20
    alert_rule_test:
      - {alertname: ApiserverWebhookSlow, eval_time: 15m, exp_alerts: []}

  - name: old slow calls do not fire, at a first start or a restart
    interval: 1m
    input_series:
      - series: 'apiserver_log_exporter_build_info{cluster="prod", instance="cp-1", version="1"}'
        values: _x15 1x12 stale 1x20
      - series: 'apiserver_log_slow_webhook_call_duration_seconds_count{cluster="prod", instance="cp-1", webhook="slow.example.com"}'
        values: _x15 90x12 stale 80x20
      - series: 'apiserver_log_slow_webhook_call_duration_seconds_bucket{cluster="prod", instance="cp-1", webhook="slow.example.com", le="1.0"}'
        values: _x15 0x12 stale 0x20
    alert_rule_test:
      - {alertname: ApiserverWebhookSlow, eval_time: 15m, exp_alerts: []}
      - {alertname: ApiserverWebhookSlow, eval_time: 25m, exp_alerts: []}
      - {alertname: ApiserverWebhookSlow, eval_time: 29m, exp_alerts: []}
      - {alertname: ApiserverWebhookSlow, eval_time: 38m, exp_alerts: []}
      - {alertname: ApiserverWebhookSlow, eval_time: 39m, exp_alerts: []}

  - name: three starts fire, and then resolve
    interval: 1m
    input_series:
      - series: 'apiserver_log_apiserver_starts_total{cluster="prod", instance="cp-1"}'
        values: 1 2 3 4x40
    alert_rule_test:
      - {alertname: ApiserverRestartLoop, eval_time: 2m, exp_alerts: []}
      - alertname: ApiserverRestartLoop
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, instance: cp-1}
            exp_annotations:
              summary: kube-apiserver keeps restarting.
              description: >-
                kube-apiserver on cp-1 started 3 times in the last 30 minutes.
              runbook_url: docs/alerts.md#apiserverrestartloop
              dashboard_url: *cp-1
      - {alertname: ApiserverRestartLoop, eval_time: 32m, exp_alerts: []}

  - name: old starts do not fire, at a first start or a restart
    interval: 1m
    input_series:
      - series: 'apiserver_log_apiserver_starts_total{cluster="prod", instance="cp-1"}'
        values: 9x5 stale 5x5
    alert_rule_test:
      - {alertname: ApiserverRestartLoop, eval_time: 0m, exp_alerts: []}
      - {alertname: ApiserverRestartLoop, eval_time: 8m, exp_alerts: []}

  - name: blindness fires when it lasts
    interval: 1m
    input_series:
      - series: 'apiserver_log_exporter_blind{cluster="prod", instance="cp-1", reason="traces_unconfirmed"}'
        values: 1x20 0x5
      - series: 'apiserver_log_exporter_blind{cluster="prod", instance="cp-1", reason="no_file"}'
        values: 0x25
    alert_rule_test:
      - {alertname: ApiserverLogExporterBlind, eval_time: 14m, exp_alerts: []}
      - alertname: ApiserverLogExporterBlind
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, instance: cp-1, reason: traces_unconfirmed}
            exp_annotations:
              summary: The exporter cannot see slow requests.
              description: >-
                The exporter on cp-1 is blind (traces_unconfirmed), so its silence says nothing
                about that apiserver.
              runbook_url: docs/alerts.md#apiserverlogexporterblind
              dashboard_url: *cp-1
      - {alertname: ApiserverLogExporterBlind, eval_time: 22m, exp_alerts: []}

  - name: a backlog fires when it lasts
    interval: 1m
    input_series:
      - series: 'apiserver_log_exporter_unread_bytes{cluster="prod", instance="cp-1"}'
        values: 9000000 4096x6 5242880x10
    alert_rule_test:
      - {alertname: ApiserverLogExporterBehind, eval_time: 0m, exp_alerts: []}
      - {alertname: ApiserverLogExporterBehind, eval_time: 6m, exp_alerts: []}
      - alertname: ApiserverLogExporterBehind
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, instance: cp-1}
            exp_annotations:
              summary: The exporter is not keeping up with the log.
              description: >-
                The exporter on cp-1 has 5MiB of log left to read, so its alerts come late.
              runbook_url: docs/alerts.md#apiserverlogexporterbehind
              dashboard_url: *cp-1

  - name: a gap found at start-up fires, and then resolves
    interval: 1m
    input_series:
      - series: 'apiserver_log_exporter_gaps_total{cluster="prod", instance="cp-1"}'
        values: 1x40
      - series: 'process_start_time_seconds{cluster="prod", instance="cp-1"}'
        values: 0x40
    alert_rule_test:
      - alertname: ApiserverLogExporterLostLog
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, instance: cp-1}
            exp_annotations:
              summary: A part of the log was never read.
              description: >-
                The exporter on cp-1 lost its place in the log in the last 30 minutes. What the
                apiserver wrote in the gap is not counted.
              runbook_url: docs/alerts.md#apiserverlogexporterlostlog
              dashboard_url: *cp-1
      - {alertname: ApiserverLogExporterLostLog, eval_time: 31m, exp_alerts: []}

  - name: a gap in a long run fires, and a clean start does not
    interval: 1m
    input_series:
      - series: 'apiserver_log_exporter_gaps_total{cluster="prod", instance="cp-1"}'
        values: 0x39 1x40
      - series: 'process_start_time_seconds{cluster="prod", instance="cp-1"}'
        values: 0x80
    alert_rule_test:
      - {alertname: ApiserverLogExporterLostLog, eval_time: 1m, exp_alerts: []}
      - {alertname: ApiserverLogExporterLostLog, eval_time: 39m, exp_alerts: []}
      - alertname: ApiserverLogExporterLostLog
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, instance: cp-1}
            exp_annotations:
              summary: A part of the log was never read.
              description: >-
                The exporter on cp-1 lost its place in the log in the last 30 minutes. What the
                apiserver wrote in the gap is not counted.
              runbook_url: docs/alerts.md#apiserverlogexporterlostlog
              dashboard_url: *cp-1
      - {alertname: ApiserverLogExporterLostLog, eval_time: 71m, exp_alerts: []}

  - name: skipped records fire, but not those of the backlog
    interval: 1m
    input_series:
      - series: 'apiserver_log_exporter_unparsed_records_total{cluster="prod", instance="cp-1", reason="too_long"}'
        values: 4x4 6x20
    alert_rule_test:
      - {alertname: ApiserverLogExporterSkippingRecords, eval_time: 4m, exp_alerts: []}
      - alertname: ApiserverLogExporterSkippingRecords
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, instance: cp-1, reason: too_long}
            exp_annotations:
              summary: Log records are being skipped.
              description: >-
                The exporter on cp-1 skipped 2 records (too_long) in the last 15 minutes.
              runbook_url: docs/alerts.md#apiserverlogexporterskippingrecords
              dashboard_url: *cp-1
      - {alertname: ApiserverLogExporterSkippingRecords, eval_time: 21m, exp_alerts: []}

  - name: dropped spans fire, and a restart does not
    interval: 1m
    input_series:
      - series: 'apiserver_log_exporter_spans_dropped_total{cluster="prod", instance="cp-1", reason="queue_full"}'
        values: 0x4 300x20 0x5
    alert_rule_test:
      - {alertname: ApiserverLogExporterDroppingSpans, eval_time: 4m, exp_alerts: []}
      - alertname: ApiserverLogExporterDroppingSpans
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, instance: cp-1, reason: queue_full}
            exp_annotations:
              summary: Traces are being lost.
              description: >-
                The exporter on cp-1 dropped 300 spans (queue_full) in the last 15 minutes.
                Metrics are not affected.
              runbook_url: docs/alerts.md#apiserverlogexporterdroppingspans
              dashboard_url: *cp-1
      - {alertname: ApiserverLogExporterDroppingSpans, eval_time: 21m, exp_alerts: []}
      - {alertname: ApiserverLogExporterDroppingSpans, eval_time: 28m, exp_alerts: []}

  - name: failed scrapes fire when they last longer than a catch-up
    interval: 1m
    input_series:
      - series: 'up{cluster="prod", instance="cp-1", job="apiserver-log-exporter"}'
        values: 0x9 1x9 0x20
      - series: 'up{cluster="prod", instance="cp-1", job="another"}'
        values: 0x40
    alert_rule_test:
      - {alertname: ApiserverLogExporterDown, eval_time: 9m, exp_alerts: []}
      - {alertname: ApiserverLogExporterDown, eval_time: 34m, exp_alerts: []}
      - alertname: ApiserverLogExporterDown
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, instance: cp-1, job: apiserver-log-exporter}
            exp_annotations:
              summary: An exporter cannot be scraped.
              description: >-
                Scrapes of the exporter on cp-1 have failed for 15 minutes.
              runbook_url: docs/alerts.md#apiserverlogexporterdown
              dashboard_url: *cp-1

  - name: a cluster that falls silent fires under its own name
    interval: 1m
    input_series:
      - series: 'apiserver_log_exporter_build_info{cluster="prod", instance="cp-1"}'
        values: 1x9 stale
      - series: 'apiserver_log_exporter_build_info{cluster="test", instance="cp-1"}'
        values: 1x40
    alert_rule_test:
      - {alertname: ApiserverLogExporterAbsent, eval_time: 9m, exp_alerts: []}
      - {alertname: ApiserverLogExporterAbsent, eval_time: 24m, exp_alerts: []}
      - alertname: ApiserverLogExporterAbsent
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod}
            exp_annotations:
              summary: No exporter is reporting.
              description: >-
                No exporter of the cluster prod has been scraped for 15 minutes.
              runbook_url: docs/alerts.md#apiserverlogexporterabsent
              dashboard_url: http://localhost:3000/d/apiserver-log-exporter?from=now-1h&to=now&var-cluster=prod

  - name: an exporter that was never scraped fires
    interval: 1m
    input_series:
      - series: 'up{cluster="prod", instance="cp-1", job="another"}'
        values: 1x20
    alert_rule_test:
      - {alertname: ApiserverLogExporterAbsent, eval_time: 14m, exp_alerts: []}
      - alertname: ApiserverLogExporterAbsent
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No exporter is reporting.
              description: >-
                No exporter has been scraped for 15 minutes.
              runbook_url: docs/alerts.md#apiserverlogexporterabsent
              dashboard_url: http://localhost:3000/d/apiserver-log-exporter?from=now-1h&to=now
