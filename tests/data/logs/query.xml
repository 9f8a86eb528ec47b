<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log>
<timestamp>Fri Jun 13 10:00:00 2025</timestamp>
<gpu id="00000000:3B:00.0">
  <product_name>Tesla T4</product_name>
  <mig_devices><mig_device><fb_memory_usage><used>7 MiB</used></fb_memory_usage></mig_device></mig_devices>
  <clocks_event_reasons><clocks_event_reason_sw_power_cap>Active</clocks_event_reason_sw_power_cap></clocks_event_reasons>
  <fb_memory_usage><used>900 MiB</used></fb_memory_usage>
  <utilization><gpu_util>90 %</gpu_util></utilization>
  <gpu_power_readings><average_power_draw>72.50 W</average_power_draw><instant_power_draw>70.00 W</instant_power_draw></gpu_power_readings>
  <clocks><sm_clock>1410 MHz</sm_clock></clocks>
  <processes><process_info><pid>4242</pid><type>C</type><process_name>python</process_name><used_memory>880 MiB</used_memory></process_info></processes>
</gpu>
<gpu id="00000000:5E:00.0"><temperature><gpu_temp>38 C</gpu_temp></temperature></gpu>
</nvidia_smi_log>
