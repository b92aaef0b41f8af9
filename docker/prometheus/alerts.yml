# docs/guides/operations.md says what to do about each.
groups:
  - name: madstream
    rules:
      - alert: MadstreamNoAgentReady
        expr: absent(madstream_ready == 1)
        for: 2m
        labels: { severity: critical }
        annotations: { summary: No agent can score posts }

      - alert: MadstreamAgentStuck
        expr: madstream_live == 0 or up{job="madstream"} == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "Agent {{ $labels.instance }} is stuck or does not answer" }

      - alert: MadstreamSendsRejected
        expr: increase(madstream_send_failures_total[2m]) > 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "Kafka keeps rejecting the outputs of {{ $labels.instance }}" }

      - alert: MadstreamTritonDown
        expr: max by (triton) (madstream_triton_up) == 0
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "No agent can score on {{ $labels.triton }}" }

      - alert: MadstreamTritonFlapping
        expr: max by (triton) (increase(madstream_triton_failures_total[10m])) > 5
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.triton }} fails again and again" }

      - alert: MadstreamFallingBehind
        expr: >-
          sum(madstream_lag_offsets) > 1000
          and sum(madstream_lag_offsets) > 60 * (
            (sum(rate(madstream_posts_total[5m])) or vector(0))
            + (sum(rate(madstream_skipped_events_total[5m])) or vector(0))
          )
        for: 10m
        labels: { severity: warning }
        annotations: { summary: The backlog is more than a minute of work }

      # An agent finds the loss as it starts, and so may be above zero when it is first scraped.
      - alert: MadstreamPostsExpired
        expr: >-
          sum(madstream_expired_posts_total
            - (madstream_expired_posts_total offset 1h or 0 * madstream_expired_posts_total) > 0) > 0
          or sum(increase(madstream_expired_posts_total[1h])) > 0
        labels: { severity: critical }
        annotations: { summary: Kafka deleted posts before they were scored }

      - alert: MadstreamDeadLetters
        expr: >-
          sum(rate(madstream_dead_letters_total[10m]))
          > 0.01 * (sum(rate(madstream_posts_total[10m])) or vector(0))
        for: 10m
        labels: { severity: warning }
        annotations: { summary: More than one input in a hundred cannot be scored }

      - alert: MadstreamModelFailures
        expr: sum(increase(madstream_dead_letters_total{reason="model_failed"}[15m])) > 0
        labels: { severity: warning }
        annotations: { summary: "The model failed on posts, which wait for a moderator" }

      - alert: MadstreamPolicyInvalid
        expr: madstream_policy_invalid == 1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} refuses the changed policy, and keeps the old" }

      - alert: MadstreamFlagRateShifted
        expr: >-
          abs(ln(
            (sum(rate(madstream_flagged_posts_total[30m])) / sum(rate(madstream_posts_total[30m])))
            / (sum(rate(madstream_flagged_posts_total[1d] offset 1h))
              / sum(rate(madstream_posts_total[1d] offset 1h)))
          )) > ln(vector(2))
          and sum(increase(madstream_posts_total[30m])) > 1000
        for: 15m
        labels: { severity: info }
        annotations: { summary: The share of flagged posts has doubled or halved }
