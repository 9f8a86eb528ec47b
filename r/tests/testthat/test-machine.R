test_that("devices, metrics and processes are data frames with a row each", {
  local_gpus(idle_gpu, busy_gpu(name = "Second"))
  devices <- gs_devices()
  expect_identical(devices$gpu_index, 0:1)
  expect_identical(devices$name, c("NVIDIA H200", "Second"))
  expect_identical(devices$memory_total_bytes, rep(143771 * 2^20, 2))
  expect_identical(devices$compute_capability, c("9.0", "9.0"))

  metrics <- gs_current_metrics()
  expect_identical(metrics$utilization_percent, c(0, 90))
  expect_identical(metrics$sm_active_percent[2], 80)
  expect_s3_class(metrics$time, "POSIXct")

  processes <- gs_current_processes(counters = FALSE)
  expect_identical(
    processes[c("gpu_index", "pid", "type", "memory_bytes")],
    as_frame(list(gpu_index = 1L, pid = Sys.getpid(), type = "C", memory_bytes = 2^31))
  )
  expect_identical(gs_current_processes(0, counters = FALSE), processes[0, ])
  expect_identical(gs_devices(devices$uuid[2])$name, "Second")
  expect_true(gs_available(gpu = TRUE))
})

test_that("what is unknown is NA, and a lost GPU keeps its row", {
  local_gpus(list(faults = list(readings = "gpu_is_lost")), list(power_w = NULL))
  metrics <- gs_current_metrics(counters = FALSE)
  expect_identical(metrics$status, c("lost", "ok"))
  expect_identical(metrics$power_watts, c(NA_real_, NA_real_))
  expect_identical(metrics$temperature_celsius, c(NA, 35))
  expect_identical(is.na(metrics$notices), c(FALSE, TRUE))
  expect_warning(gs_current_processes(counters = FALSE), "processes of GPU 0", class = "gpuscope_warning")
})

test_that("a driver that does not start is an error with its cause", {
  local_gpus(idle_gpu, faults = list(nvmlInit = "no_permission"))
  expect_refusal(gs_devices(), "[Pp]ermission")
  expect_false(gs_available(gpu = TRUE))
  expect_output(checks <- gs_doctor(), "[Pp]ermission")
  expect_true("failed" %in% checks$status)
})

test_that("a driver that crashes does not take R down", {
  local_gpus(idle_gpu, faults = list(nvmlInit = "crash"))
  expect_refusal(gs_current_metrics(counters = FALSE), "driver")
})

test_that("bad GPUs are refused", {
  local_gpus(idle_gpu)
  expect_refusal(gs_devices(7), "7")
  expect_refusal(gs_devices(NA), "`gpus` must be")
})

test_that("the glossary explains every metric of the samples", {
  needs_program()
  glossary <- gs_glossary()
  metrics <- names(Filter(is.double, gs_samples("demo:analysis")))
  expect_setequal(setdiff(metrics, c("time", "seconds")), glossary$metric[glossary$of == "GPU"])
  expect_match(glossary$meaning[glossary$metric == "temperature_celsius"], "^Temperature")
})
