test_that("a real recording gives its steps, samples, processes and statistics", {
  needs_program()
  run <- gs_read("demo:analysis")
  steps <- gs_steps(run)
  expect_identical(steps$step, c("load", "normalise", "pca", "neighbours", "clustering", "restart"))
  samples <- as.data.frame(run)
  expect_identical(max(steps$peak_memory_bytes), max(samples$memory_used_bytes))
  expect_equal(as.numeric(diff(samples$time)), diff(samples$seconds), tolerance = 0.02)
  expect_identical(gs_processes(run)$owner[1], "job")
  power <- subset(gs_statistics(run), metric == "power_watts" & !is.na(step))
  expect_identical(power$mean, steps$power_watts)
  expect_output(print(run), "Steps +load, normalise")
})

test_that("a column's type does not depend on whether it has rows", {
  needs_program()
  log <- gs_read(local_cudamon(1:5))
  run <- gs_read("demo:spin")
  for (table in c("gpus", "gpu_processes", "host", "job", "processes", "threads", "steps", "events")) {
    expect_identical(lapply(gs_samples(log, table), class), lapply(gs_samples(run, table), class), info = table)
  }
  expect_identical(gs_findings(log), gs_findings(run)[0, ])
})

test_that("a data frame prints bytes in readable units, and holds numbers", {
  needs_program()
  frame <- as_frame(list(pid = 1:3, memory_bytes = c(26284457984, 0, NA), read_bytes_per_second = c(3538058, 1023, 5)))
  expect_output(print(frame), "24.5 GiB +3.37 MiB/s\n.* 0 B +0.999 KiB/s\n.*NA +5 B/s")
  expect_output(print(frame[1, c("pid", "memory_bytes")]), "24.5 GiB")
  expect_output(print(frame[0, ]), "0 rows")
  expect_output(print(as.data.frame(frame)), "26284457984")
  expect_identical(frame$memory_bytes, c(26284457984, 0, NA))
  statistics <- as_frame(list(metric = c("memory_used_bytes", "power_watts"), max = c(2^30, 327.666)))
  expect_output(print(statistics), "1 GiB\n.* 327.7$")
})

test_that("Jupyter's table has readable units too", {
  needs_program()
  repr_html <- function(obj, ...) UseMethod("repr_html")
  repr_html.data.frame <- function(obj, ...) obj$memory_bytes # nolint: object_name_linter.
  expect_identical(repr_html(as_frame(list(memory_bytes = 2^30))), "1 GiB")
})

test_that("summary() has the verdicts and the findings, within the console's width", {
  needs_program()
  withr::local_options(width = 70)
  why <- summary(gs_read("demo:starved"))
  expect_identical(why$verdict, "host-cpu")
  expect_identical(why$steps$verdict[why$steps$step == "epoch"], "host-cpu")
  expect_equal(sum(why$budget), why$duration_seconds, tolerance = 1e-3)
  expect_output(print(why), "host-cpu")
  expect_lte(max(nchar(why$text, "width")), 70)
  findings <- gs_findings("demo:spin")
  expect_identical(findings$gpus[findings$id == "cpu-spin"], list(0L))
})

test_that("a part of a recording is read alone", {
  needs_program()
  part <- gs_read("demo:analysis", from = 10, to = "0:15")
  expect_equal(part$report$duration_seconds, 5)
  expect_equal(range(gs_samples(part)$seconds), c(10, 15), tolerance = 0.02)
})

test_that("CudaMon's files are read by their prefix or by any of them", {
  prefix <- local_cudamon(c(0, 80, NA, 95), steps = c(load = 0, "fit, \"full\"" = 2))
  run <- gs_read(prefix)
  samples <- gs_samples(run)
  expect_identical(samples$utilization_percent, c(0, 80, NA, 95))
  expect_identical(samples$power_watts, rep(150, 4))
  expect_identical(samples$time[1], as.POSIXct("2025-06-13 10:00:00", "UTC"))
  expect_identical(gs_steps(run)$step, c("load", "fit, \"full\""))
  expect_identical(gs_samples(run, "gpu_processes")$memory_bytes, 2^30)
  expect_identical(gs_samples(paste0(prefix, "_events.csv")), samples)
})

test_that("a log of nvidia-smi takes its columns and its time zone, and can be kept as a recording", {
  needs_program()
  log <- withr::local_tempfile(lines = c("2025/06/13 10:00:00.000, 10, 40", "2025/06/13 10:00:01.000, 20, 41"))
  run <- gs_read(log, columns = c("timestamp", "utilization.gpu", "temperature.gpu"), tz = "Asia/Tokyo")
  samples <- gs_samples(run)
  expect_identical(samples$time[1], as.POSIXct("2025-06-13 01:00:00", "UTC"))
  expect_identical(gs_samples(gs_read(run, from = 0.5))$time, samples$time[2])
  kept <- gs_save(run, withr::local_tempfile(fileext = ".gpuscope"))
  unlink(log)
  expect_identical(gs_samples(kept), samples)
})

test_that("what cannot be read is refused with the reason", {
  needs_program()
  expect_refusal(gs_read("absent.gpuscope"), "absent.gpuscope")
  expect_refusal(gs_read(withr::local_tempfile(lines = "a shopping list")), "log")
  expect_refusal(gs_read(3), "Give a recording")
  expect_refusal(gs_read("demo:spin", tz = "Mars"), "time zone")
  expect_refusal(gs_read("demo:spin", from = -1), "`from` must be")
  expect_refusal(gs_read("demo:spin", from = 9, to = 5), "^`from` is not before `to`")
  expect_refusal(gs_read("demo:spin", columns = ""), "`columns` is empty")
  expect_refusal(gs_samples("demo:spin", "nonsense"), "nonsense")
  expect_refusal(gs_samples("demo:spin", gpus = 4), "which has: 0")
})

test_that("two runs are compared", {
  needs_program()
  change <- gs_compare("demo:starved", "demo:starved-fixed")
  expect_identical(change$outcome, "faster")
  whole <- subset(as.data.frame(change), is.na(step) & figure == "duration_seconds")
  expect_equal(whole$change_percent, 100 * (whole$after / whole$before - 1), tolerance = 1e-3)
  expect_identical(change$verdicts$verdict_before[1], "host-cpu")
  expect_output(print(change), "AFTER is faster")
  expect_match(readLines(gs_report(change)), "AFTER is faster", all = FALSE)
})

test_that("a part of a part keeps the edge that is not given again", {
  needs_program()
  expect_equal(gs_read(gs_read("demo:analysis", from = 10), to = 20)$report$duration_seconds, 10)
})

test_that("a command in a message is not reworded", {
  expect_identical(in_our_words("Give --from, or `smi --format=csv`."), "Give `from`, or `smi --format=csv`.")
})
