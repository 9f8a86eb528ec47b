# Alert rules for gpuscope's /metrics. List this file under `rule_files` in prometheus.yml.
# `critical` means that an admin must act, `warning` that a card or a job runs badly, and `info` that GPUs are wasted.

groups:
  - name: gpuscope-exporter
    rules:
      # The only rule that needs the scrape job to be called gpuscope.
      - alert: GpuscopeDown
        expr: up{job="gpuscope"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: "Nothing is known of its GPUs. Look at `systemctl status gpuscope` there."

      - alert: GpuscopeStuck
        expr: gpuscope_exporter_sample_age_seconds > 2 * gpuscope_exporter_interval_seconds + 10
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "gpuscope on {{ $labels.host }} has stopped sampling"
          description: "It answers, but withholds its old readings. Restart it."

      - alert: GpuDriverDown
        expr: gpuscope_driver_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The NVIDIA driver on {{ $labels.host }} shows no GPU"
          description: "`gpuscope doctor` there names the cause."

  - name: gpuscope-hardware
    rules:
      - alert: GpuLost
        expr: gpuscope_gpu_status{status="lost"} == 1 unless on (host) gpuscope_driver_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} is lost"
          description: "The driver can no longer read it. Drain the node, and look for Xid lines in `dmesg`."

      - alert: GpuNotAnswering
        expr: gpuscope_gpu_status{status="stale"} == 1 unless on (host) gpuscope_driver_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} does not answer"
          description: "A driver call has not returned. Drain the node: it may need a reboot."

      # A card that is gone after a reboot is not lost, as the driver never lists it.
      - alert: GpuMissing
        expr: count by (host) (gpuscope_gpu_info) < max_over_time(count by (host) (gpuscope_gpu_info)[1d:10m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} has fewer GPUs than within the last day"
          description: "It now has {{ $value }}. Compare `lspci` with `gpuscope info` there."

      # The count of a code begins at 1, so increase() would miss the first. The codes that are left out here are those
      # that NVIDIA's catalogue calls harmless, a program's own fault, or cured by starting the program again.
      - alert: GpuXidError
        expr: >-
          time() - gpuscope_gpu_last_xid_timestamp_seconds{xid!~"8|11|13|25|31|32|37|38|39|40|41|43|44|45|60|63|66|67|68|69|70|71|72|75|76|77|80|82|83|84|85|86|88|89|92|93|94|96|97|98|99|100|101|102|103|104|105|106|107|121|126|127|128|129|130|131|132|133|134|135|137|139|141|144|145|146|147|148|149|150|152|153|157|160|161|162|163|164|165"}
          < 900
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} had Xid {{ $labels.xid }}"
          description: "The card, its link or the driver is at fault. `dmesg` has the details."

      - alert: GpuXidEndedProgram
        expr: >-
          time() - gpuscope_gpu_last_xid_timestamp_seconds{xid=~"8|39|40|41|60|68|70|71|72|75|76|77|82|83|84|85|86|88|89|94|96|97|98|99|100|101|102|103|104|105|126|127|128|129|130|131|132|133|134|135|139|144|145|146|147|148|149|150"}
          < 900
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} had Xid {{ $labels.xid }}"
          description: "A program has to be started again, but the GPU goes on. Have it checked if this repeats."

      - alert: GpuMemoryErrors
        expr: max without (fault) (gpuscope_gpu_fault{fault="ecc"})
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} had uncorrected memory errors"
          description: >-
            Results since then may be wrong.
            To reset it, drain the node, stop gpuscope and any other exporter there, and run `nvidia-smi --gpu-reset`.

      - alert: GpuRepairFailed
        expr: max without (fault) (gpuscope_gpu_fault{fault="bad-memory", severity="critical"})
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} cannot replace its bad memory"
          description: "Take it out of use, and have it checked."

      - alert: GpuRepairPending
        expr: max without (fault) (gpuscope_gpu_fault{fault="bad-memory", severity="warning"})
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} needs a reset"
          description: >-
            A bad part of its memory will be replaced then.
            To reset it, drain the node, stop gpuscope and any other exporter there, and run `nvidia-smi --gpu-reset`.

      # After a boot, the fabric and a licence take a few minutes to come up.
      - alert: GpuCannotWork
        expr: gpuscope_gpu_fault{fault=~"recovery|sensors|fabric|unlicensed|not-ready"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} is not fit for work: {{ $labels.fault }}"
          description: "`gpuscope doctor` there says what to do."

      - alert: GpuClockStuck
        expr: gpuscope_finding{finding="stuck-clock"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} works at a fraction of its clock"
          description: "The driver gives no reason. `gpuscope doctor` there, while it is under load, says what to do."

      # At its power cap a card is healthy, and the finding only `info`.
      - alert: GpuThrottled
        expr: gpuscope_finding{finding="throttled", severity!="info"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} is slowed by heat or its power supply"
          description: "Have its fans, airflow and cables checked."

      - alert: GpuPcieDegraded
        expr: gpuscope_finding{finding="pcie-degraded"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} has a slow PCIe link under load"
          description: "`gpuscope info` there shows what the link is and could be. Have the card reseated."

  - name: gpuscope-jobs
    rules:
      - alert: GpuJobStalled
        expr: gpuscope_usage_gpus and on (host, gpu) gpuscope_gpu_stalled == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A job seems to hang on GPU {{ $labels.gpu }} of {{ $labels.host }}"
          description: >-
            `gpuscope why PID` there says what it waits on.
            {{- with or $labels.jupyterhub_user $labels.user }} The user is {{ . }}.{{ end }}
            {{- with $labels.slurm_job }} The Slurm job is {{ . }}.{{ end }}
            {{- if eq $labels.runs_in "pod" }} The pod is
            {{ or $labels.exported_namespace $labels.namespace }}/{{ or $labels.exported_pod $labels.pod }}.{{ end }}
            {{- if $labels.runs_in }} The container is {{ or $labels.exported_container $labels.container }}.{{ end }}

      - alert: GpuHeldButIdle
        expr: gpuscope_usage_gpus{integrated=""} and on (host, gpu) rate(gpuscope_gpu_busy_seconds_total[5m]) < 0.01
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} is held but idle"
          description: >-
            A process has been on it for an hour, and has run next to nothing.
            {{- with or $labels.jupyterhub_user $labels.user }} The user is {{ . }}.{{ end }}
            {{- with $labels.slurm_job }} The Slurm job is {{ . }}.{{ end }}
            {{- if eq $labels.runs_in "pod" }} The pod is
            {{ or $labels.exported_namespace $labels.namespace }}/{{ or $labels.exported_pod $labels.pod }}.{{ end }}
            {{- if $labels.runs_in }} The container is {{ or $labels.exported_container $labels.container }}.{{ end }}
