# For `promtool test rules`. Each alert has series that must fire it, and others much like them that must not.

rule_files: [../../deploy/alerts.yml]
evaluation_interval: 1m

tests:
  - name: exporters
    interval: 1m
    input_series:
      - {series: 'up{job="gpuscope", instance="a:9477"}', values: 0x10}
      - {series: 'up{job="gpuscope", instance="restarted:9477"}', values: 1x5 0 0 1x3}
      - {series: 'up{job="node", instance="a:9100"}', values: 0x10}
      - {series: 'gpuscope_exporter_sample_age_seconds{host="a"}', values: 0+60x10}
      - {series: 'gpuscope_exporter_interval_seconds{host="a"}', values: 1x10}
      - {series: 'gpuscope_exporter_sample_age_seconds{host="slow"}', values: 50x10}
      - {series: 'gpuscope_exporter_interval_seconds{host="slow"}', values: 60x10}
    alert_rule_test:
      - alertname: GpuscopeDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: gpuscope, instance: "a:9477"}
            exp_annotations:
              summary: a:9477 cannot be scraped
              description: Nothing is known of its GPUs. Look at `systemctl status gpuscope` there.
      - alertname: GpuscopeStuck
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, host: a}
            exp_annotations:
              summary: gpuscope on a has stopped sampling
              description: It answers, but withholds its old readings. Restart it.

  - name: a failed driver is one alert, and not one for each GPU
    interval: 1m
    input_series:
      - {series: 'gpuscope_driver_up{host="a"}', values: 1x10}
      - {series: 'gpuscope_driver_up{host="b"}', values: 0x10}
      - {series: 'gpuscope_gpu_status{host="a", gpu="0", status="lost"}', values: 1x10}
      - {series: 'gpuscope_gpu_status{host="a", gpu="1", status="lost"}', values: 0x10}
      - {series: 'gpuscope_gpu_status{host="a", gpu="1", status="stale"}', values: 1x10}
      - {series: 'gpuscope_gpu_status{host="a", gpu="2", status="stale"}', values: 0x5 1 0x4}
      - {series: 'gpuscope_gpu_status{host="b", gpu="0", status="lost"}', values: 1x10}
    alert_rule_test:
      - alertname: GpuDriverDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, host: b}
            exp_annotations:
              summary: The NVIDIA driver on b shows no GPU
              description: "`gpuscope doctor` there names the cause."
      - alertname: GpuLost
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, host: a, gpu: "0", status: lost}
            exp_annotations:
              summary: GPU 0 of a is lost
              description: The driver can no longer read it. Drain the node, and look for Xid lines in `dmesg`.
      - alertname: GpuNotAnswering
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, host: a, gpu: "1", status: stale}
            exp_annotations:
              summary: GPU 1 of a does not answer
              description: "A driver call has not returned. Drain the node: it may need a reboot."

  - name: a GPU that is gone after a reboot, and one that was replaced
    interval: 1m
    input_series:
      - {series: 'gpuscope_gpu_info{host="a", uuid="kept"}', values: 1x60}
      - {series: 'gpuscope_gpu_info{host="a", uuid="gone"}', values: 1x20 stale}
      - {series: 'gpuscope_gpu_info{host="b", uuid="old"}', values: 1x20 stale}
      - {series: 'gpuscope_gpu_info{host="b", uuid="new"}', values: _x25 1x35}
    alert_rule_test:
      - alertname: GpuMissing
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, host: a}
            exp_annotations:
              summary: a has fewer GPUs than within the last day
              description: It now has 1. Compare `lspci` with `gpuscope info` there.

  - name: errors
    interval: 1m
    input_series:
      - {series: 'gpuscope_gpu_last_xid_timestamp_seconds{host="a", gpu="0", xid="79"}', values: _x2 110x30}
      - {series: 'gpuscope_gpu_last_xid_timestamp_seconds{host="a", gpu="1", xid="31"}', values: _x2 110x30}
      - {series: 'gpuscope_gpu_last_xid_timestamp_seconds{host="a", gpu="1", xid="63"}', values: _x2 110x30}
      - {series: 'gpuscope_gpu_last_xid_timestamp_seconds{host="a", gpu="2", xid="94"}', values: _x2 110x30}
      - {series: 'gpuscope_gpu_fault{host="a", gpu="0", fault="ecc", severity="critical"}', values: _x2 1x9}
      - {series: 'gpuscope_gpu_fault{host="a", gpu="0", fault="bad-memory", severity="critical"}', values: _x2 1x9}
      - {series: 'gpuscope_gpu_fault{host="a", gpu="1", fault="bad-memory", severity="warning"}', values: _x2 1x9}
      - {series: 'gpuscope_gpu_fault{host="a", gpu="2", fault="fabric", severity="critical"}', values: 1x9}
    alert_rule_test:
      - alertname: GpuXidError
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, host: a, gpu: "0", xid: "79"}
            exp_annotations:
              summary: GPU 0 of a had Xid 79
              description: The card, its link or the driver is at fault. `dmesg` has the details.
      - {alertname: GpuXidError, eval_time: 20m, exp_alerts: []}
      - alertname: GpuMemoryErrors
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, host: a, gpu: "0"}
            exp_annotations:
              summary: GPU 0 of a had uncorrected memory errors
              description: >-
                Results since then may be wrong.
                To reset it, drain the node, stop gpuscope and any other exporter there, and run `nvidia-smi --gpu-reset`.
      - alertname: GpuRepairFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, host: a, gpu: "0"}
            exp_annotations:
              summary: GPU 0 of a cannot replace its bad memory
              description: Take it out of use, and have it checked.
      - alertname: GpuRepairPending
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, host: a, gpu: "1"}
            exp_annotations:
              summary: GPU 1 of a needs a reset
              description: >-
                A bad part of its memory will be replaced then.
                To reset it, drain the node, stop gpuscope and any other exporter there, and run `nvidia-smi --gpu-reset`.
      - alertname: GpuXidEndedProgram
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, host: a, gpu: "2", xid: "94"}
            exp_annotations:
              summary: GPU 2 of a had Xid 94
              description: A program has to be started again, but the GPU goes on. Have it checked if this repeats.
      - {alertname: GpuCannotWork, eval_time: 2m, exp_alerts: []}
      - alertname: GpuCannotWork
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, host: a, gpu: "2", fault: fabric}
            exp_annotations:
              summary: "GPU 2 of a is not fit for work: fabric"
              description: "`gpuscope doctor` there says what to do."

  - name: findings
    interval: 1m
    input_series:
      - {series: 'gpuscope_finding{host="a", gpu="0", finding="throttled", severity="warning"}', values: 1x15}
      - {series: 'gpuscope_finding{host="a", gpu="1", finding="throttled", severity="info"}', values: 1x15}
      - {series: 'gpuscope_finding{host="a", gpu="3", finding="stuck-clock", severity="warning"}', values: 1x15}
      - {series: 'gpuscope_finding{host="a", gpu="1", finding="pcie-degraded", severity="warning"}', values: 1x15}
      - {series: 'gpuscope_gpu_stalled{host="a", gpu="2"}', values: 1x15}
      - {series: 'gpuscope_gpu_stalled{host="b", gpu="2"}', values: 0x15}
      - {series: 'gpuscope_usage_gpus{host="a", gpu="2", user="u1", slurm_job="77"}', values: 1x15}
      - {series: 'gpuscope_usage_gpus{host="b", gpu="2", user="u2"}', values: 1x15}
    alert_rule_test:
      - {alertname: GpuThrottled, eval_time: 5m, exp_alerts: []}
      - alertname: GpuThrottled
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, host: a, gpu: "0", finding: throttled}
            exp_annotations:
              summary: GPU 0 of a is slowed by heat or its power supply
              description: Have its fans, airflow and cables checked.
      - alertname: GpuClockStuck
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, host: a, gpu: "3", finding: stuck-clock}
            exp_annotations:
              summary: GPU 3 of a works at a fraction of its clock
              description: The driver gives no reason. `gpuscope doctor` there, while it is under load, says what to do.
      - alertname: GpuPcieDegraded
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, host: a, gpu: "1", finding: pcie-degraded}
            exp_annotations:
              summary: GPU 1 of a has a slow PCIe link under load
              description: "`gpuscope info` there shows what the link is and could be. Have the card reseated."
      - alertname: GpuJobStalled
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, host: a, gpu: "2", user: u1, slurm_job: "77"}
            exp_annotations:
              summary: A job seems to hang on GPU 2 of a
              description: "`gpuscope why PID` there says what it waits on. The user is u1. The Slurm job is 77."

  - name: the holder is named, and never the exporter's own pod, which Prometheus adds
    interval: 1m
    input_series:
      - {series: 'gpuscope_gpu_stalled{host="a", gpu="0"}', values: 1x15}
      - series: >-
          gpuscope_usage_gpus{host="a", gpu="0", user="1000", jupyterhub_user="u1", runs_in="pod", namespace="mon", pod="own",
          container="own", exported_namespace="hub", exported_pod="jupyter-u1", exported_container="notebook"}
        values: 0.25x15
      - {series: 'gpuscope_usage_gpus{host="a", gpu="0", runs_in="pod", namespace="ml", pod="train", container="main"}', values: 0.25x15}
      - {series: 'gpuscope_usage_gpus{host="a", gpu="0", runs_in="container", namespace="mon", pod="own", container="k8s:aa"}', values: 0.25x15}
      - {series: 'gpuscope_usage_gpus{host="a", gpu="0", user="u2", namespace="mon", pod="own", container="own"}', values: 0.25x15}
    alert_rule_test:
      - alertname: GpuJobStalled
        eval_time: 12m
        exp_alerts:
          - exp_labels:
              {severity: warning, host: a, gpu: "0", user: "1000", jupyterhub_user: u1, runs_in: pod, namespace: mon, pod: own,
              container: own, exported_namespace: hub, exported_pod: jupyter-u1, exported_container: notebook}
            exp_annotations:
              summary: A job seems to hang on GPU 0 of a
              description: "`gpuscope why PID` there says what it waits on. The user is u1. The pod is hub/jupyter-u1. The container is notebook."
          - exp_labels: {severity: warning, host: a, gpu: "0", runs_in: pod, namespace: ml, pod: train, container: main}
            exp_annotations:
              summary: A job seems to hang on GPU 0 of a
              description: "`gpuscope why PID` there says what it waits on. The pod is ml/train. The container is main."
          - exp_labels: {severity: warning, host: a, gpu: "0", runs_in: container, namespace: mon, pod: own, container: "k8s:aa"}
            exp_annotations:
              summary: A job seems to hang on GPU 0 of a
              description: "`gpuscope why PID` there says what it waits on. The container is k8s:aa."
          - exp_labels: {severity: warning, host: a, gpu: "0", user: u2, namespace: mon, pod: own, container: own}
            exp_annotations:
              summary: A job seems to hang on GPU 0 of a
              description: "`gpuscope why PID` there says what it waits on. The user is u2."

  - name: of four GPUs one is held and idle, one works in bursts, one is free, and one cannot tell
    interval: 1m
    input_series:
      - {series: 'gpuscope_usage_gpus{host="a", gpu="0", user="u1"}', values: 1x80}
      - {series: 'gpuscope_gpu_busy_seconds_total{host="a", gpu="0"}', values: 500+0.1x80}
      - {series: 'gpuscope_usage_gpus{host="a", gpu="1", user="u2"}', values: 1x80}
      - {series: 'gpuscope_gpu_busy_seconds_total{host="a", gpu="1"}', values: 0x39 30x40}
      - {series: 'gpuscope_gpu_busy_seconds_total{host="a", gpu="2"}', values: 0x80}
      - {series: 'gpuscope_usage_gpus{host="a", gpu="3", user="u3"}', values: 1x80}
      # Integrated graphics is never called idle.
      - {series: 'gpuscope_usage_gpus{host="a", gpu="4", integrated="true", user="u4"}', values: 1x80}
      - {series: 'gpuscope_gpu_busy_seconds_total{host="a", gpu="4", integrated="true"}', values: 0x80}
    alert_rule_test:
      - {alertname: GpuHeldButIdle, eval_time: 50m, exp_alerts: []}
      - alertname: GpuHeldButIdle
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, host: a, gpu: "0", user: u1}
            exp_annotations:
              summary: GPU 0 of a is held but idle
              description: A process has been on it for an hour, and has run next to nothing. The user is u1.
