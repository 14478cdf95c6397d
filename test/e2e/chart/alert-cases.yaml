# For `promtool test rules`. A check without exp_alerts expects silence.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  # A failover is silent. Then only a standby is left, and another install's leader does not count.
  - interval: 1m
    input_series:
      - series: gitops_resync_leader{namespace="system", job="gitops-resync", pod="a"}
        values: 1x4 stale
      - series: gitops_resync_leader{namespace="system", job="gitops-resync", pod="b"}
        values: 0x6 1x9 0x20
      - series: gitops_resync_leader{namespace="system", job="other"}
        values: 1x40
    alert_rule_test:
      - { eval_time: 6m, alertname: GitopsResyncNoLeader }
      - { eval_time: 15m, alertname: GitopsResyncNoLeader }
      - { eval_time: 20m, alertname: GitopsResyncNoLeader }
      - eval_time: 23m
        alertname: GitopsResyncNoLeader
        exp_alerts:
          - exp_labels: { namespace: system, job: gitops-resync, severity: critical }
            exp_annotations:
              summary: No replica of gitops-resync is acting.
              description: Changes wait until one does. Check the pods, their /readyz and the Lease.

  # A short outage of one cluster, and a long one of another.
  - interval: 1m
    input_series:
      - series: gitops_resync_watch_healthy{namespace="system", job="gitops-resync", cluster="local"}
        values: 1x5 0x5 1x20
      - series: gitops_resync_watch_healthy{namespace="system", job="gitops-resync", cluster="fleet-default/edge"}
        values: 0x30
    alert_rule_test:
      - { eval_time: 9m, alertname: GitopsResyncWatchDown }
      - eval_time: 11m
        alertname: GitopsResyncWatchDown
        exp_alerts:
          - exp_labels:
              { namespace: system, job: gitops-resync, cluster: fleet-default/edge, severity: warning }
            exp_annotations:
              summary: gitops-resync cannot watch cluster fleet-default/edge.
              description: Changes there are caught up when the watch returns. The log has the cause.

  # The wait goes on across a failover.
  - interval: 1m
    input_series:
      - series: gitops_resync_owners{namespace="system", job="gitops-resync", pod="a", adapter="flux", phase="Failed"}
        values: 2x8 stale
      - series: gitops_resync_owners{namespace="system", job="gitops-resync", pod="b", adapter="flux", phase="Failed"}
        values: _x8 2x20
      - series: gitops_resync_owners{namespace="system", job="gitops-resync", pod="b", adapter="fleet", phase="Current"}
        values: 9x30
    alert_rule_test:
      - { eval_time: 14m, alertname: GitopsResyncFailed }
      - eval_time: 16m
        alertname: GitopsResyncFailed
        exp_alerts:
          - exp_labels: { namespace: system, job: gitops-resync, adapter: flux, severity: warning }
            exp_annotations:
              summary: 2 flux owner(s) failed to redeploy.
              description: Run "gitops-resync status" for the owners and their reasons.

  # One owner is blocked until its source arrives.
  - interval: 1m
    input_series:
      - series: gitops_resync_owners{namespace="system", job="gitops-resync", adapter="fleet", phase="Blocked"}
        values: 1x35 0x10
      - series: gitops_resync_owners{namespace="system", job="gitops-resync", adapter="flux", phase="Pending"}
        values: 4x45
    alert_rule_test:
      - { eval_time: 29m, alertname: GitopsResyncBlocked }
      - { eval_time: 40m, alertname: GitopsResyncBlocked }
      - eval_time: 31m
        alertname: GitopsResyncBlocked
        exp_alerts:
          - exp_labels: { namespace: system, job: gitops-resync, adapter: fleet, severity: warning }
            exp_annotations:
              summary: 1 fleet owner(s) need a person or a missing source.
              description: Run "gitops-resync status" for the owners and their reasons.

  # A halt that is corrected at once is silent, and an approval has a quarter of an hour.
  - interval: 1m
    input_series:
      - series: gitops_resync_stopped_rollouts{namespace="system", job="gitops-resync", policy="prod", reason="RolloutHalted"}
        values: 0 1 0x3 1x20
      - series: gitops_resync_stopped_rollouts{namespace="system", job="gitops-resync", policy="prod", reason="AwaitingApproval"}
        values: 2x30
    alert_rule_test:
      - { eval_time: 3m, alertname: GitopsResyncRolloutHalted }
      - eval_time: 10m
        alertname: GitopsResyncRolloutHalted
        exp_alerts:
          - exp_labels:
              {
                namespace: system,
                job: gitops-resync,
                policy: prod,
                reason: RolloutHalted,
                severity: warning,
              }
            exp_annotations:
              summary: A rollout under policy prod has stopped (RolloutHalted).
              description: Run "gitops-resync status" for the cause. Correct or undo the change, or approve it.
      - { eval_time: 10m, alertname: GitopsResyncAwaitingApproval }
      - eval_time: 16m
        alertname: GitopsResyncAwaitingApproval
        exp_alerts:
          - exp_labels: { namespace: system, job: gitops-resync, policy: prod, severity: info }
            exp_annotations:
              summary: 2 rollout(s) under policy prod wait for an approval.
              description: Run "gitops-resync status" to see them, and "gitops-resync approve" to let one go.

  # A change grows old on the leader. A standby reports 0.
  - interval: 1m
    input_series:
      - series: gitops_resync_oldest_undelivered_change_seconds{namespace="system", job="gitops-resync", pod="a"}
        values: 0+60x80
      - series: gitops_resync_oldest_undelivered_change_seconds{namespace="system", job="gitops-resync", pod="b"}
        values: 0x80
    alert_rule_test:
      - { eval_time: 60m, alertname: GitopsResyncChangeUndelivered }
      - eval_time: 70m
        alertname: GitopsResyncChangeUndelivered
        exp_alerts:
          - exp_labels: { namespace: system, job: gitops-resync, severity: warning }
            exp_annotations:
              summary: A change has been undelivered for 1h 10m 0s.
              description: Something still runs on old content. Run "gitops-resync status" to see what it waits for.

  # Answers that are ordinary, then refusals.
  - interval: 1m
    input_series:
      - series: gitops_resync_api_requests_total{namespace="system", job="gitops-resync", code="200"}
        values: 0+60x60
      - series: gitops_resync_api_requests_total{namespace="system", job="gitops-resync", code="404"}
        values: 0+60x60
      - series: gitops_resync_api_requests_total{namespace="system", job="gitops-resync", code="409"}
        values: 0+60x60
      - series: gitops_resync_api_requests_total{namespace="system", job="gitops-resync", code="403"}
        values: 0x20 60+60x39
    alert_rule_test:
      - { eval_time: 20m, alertname: GitopsResyncApiErrors }
      - { eval_time: 30m, alertname: GitopsResyncApiErrors }
      - eval_time: 45m
        alertname: GitopsResyncApiErrors
        exp_alerts:
          - exp_labels: { namespace: system, job: gitops-resync, severity: warning }
            exp_annotations:
              summary: 25% of the API requests of gitops-resync fail.
              description: The code label of gitops_resync_api_requests_total says how, and the log says which.

  # One is given up among many that are retried.
  - interval: 1m
    input_series:
      - series: gitops_resync_notifications_total{namespace="system", job="gitops-resync", outcome="retried"}
        values: 0+1x40
      - series: gitops_resync_notifications_total{namespace="system", job="gitops-resync", outcome="failed"}
        values: 0x9 1x30
    alert_rule_test:
      - { eval_time: 9m, alertname: GitopsResyncNotificationsDropped }
      - { eval_time: 30m, alertname: GitopsResyncNotificationsDropped }
      - eval_time: 11m
        alertname: GitopsResyncNotificationsDropped
        exp_alerts:
          - exp_labels: { namespace: system, job: gitops-resync, severity: warning }
            exp_annotations:
              summary: gitops-resync gave up on a notification.
              description: Resyncs are not affected. Check the webhook and the Secret that holds its URL.

  # Only Fleet has owners in other clusters.
  - interval: 1m
    input_series:
      - series: gitops_resync_unwatched_owners{namespace="system", job="gitops-resync", adapter="fleet"}
        values: 3x70
      - series: gitops_resync_unwatched_owners{namespace="system", job="gitops-resync", adapter="flux"}
        values: 0x70
    alert_rule_test:
      - { eval_time: 59m, alertname: GitopsResyncClusterNotWatched }
      - eval_time: 61m
        alertname: GitopsResyncClusterNotWatched
        exp_alerts:
          - exp_labels: { namespace: system, job: gitops-resync, adapter: fleet, severity: info }
            exp_annotations:
              summary: 3 fleet owner(s) read sources in a cluster that is not watched.
              description: They are not resynced. Set adapters.fleet.downstream, or install gitops-resync in that cluster.
