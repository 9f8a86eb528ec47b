test_that("a recording has the session's steps, its GPU and its descendants", {
  local_gpus(idle_gpu, busy_gpu())
  file <- withr::local_tempfile(fileext = ".gpuscope")
  recorder <- gs_start(file, interval = 0.05)
  expect_output(print(recorder), "its descendants: recording")
  child <- processx::process$new("sleep", "600")
  withr::defer(child$kill())
  expect_true(gs_mark("load"))
  wait_until(child$get_pid() %in% gs_samples(recorder, "processes")$pid)
  wait_for_step(recorder, "load", "gpu_processes")
  gs_mark("fit")
  wait_for_step(recorder, "fit", "gpu_processes")
  run <- gs_stop()

  expect_identical(run$files, file)
  expect_true(run$report$complete)
  expect_identical(run$report$interval_seconds, 0.05)
  expect_identical(gs_steps(run)$step, c("load", "fit"))
  expect_identical(gs_steps(run)$utilization_percent, c(90, 90))
  expect_identical(gs_gpus(run)$in_job, c(FALSE, TRUE))
  expect_identical(unique(gs_samples(run)$gpu_index), 1L)
  expect_setequal(gs_samples(run, gpus = "all")$gpu_index, 0:1)
  expect_false(recorder$process$get_pid() %in% gs_processes(run)$pid)
  expect_no_match(gs_processes(run)$command, "R continues")
  wait_until(!is_running(recorder$process$get_pid()))
  expect_identical(gs_stop(recorder)$report, run$report)
  expect_refusal(gs_stop(), "Nothing is being recorded")
})

test_that("a stranger's load is not credited to the steps", {
  local_gpus(busy_gpu(pid = 4100001))
  recorder <- gs_start()
  gs_mark("work")
  wait_for_step(recorder, "work", "gpus")
  run <- gs_stop()
  expect_identical(gs_steps(run)$utilization_percent, NA_real_)
  expect_output(print(run), "GPUs +none used")
  expect_match(autoplot(run, "power")$labels$caption, "from other processes")
  expect_null(autoplot(gs_read("demo:spin"), "power")$labels$caption)
})

test_that("another process is followed until it ends, with the chosen GPUs", {
  local_gpus(idle_gpu, idle_gpu)
  other <- processx::process$new("sleep", "600")
  gs_start(pid = other$get_pid(), gpus = 1)
  gs_mark("from outside")
  other$kill()
  run <- gs_wait()
  expect_identical(run$report$pid, other$get_pid())
  expect_identical(gs_gpus(run)$in_job, c(FALSE, TRUE))
  expect_identical(gs_steps(run)$step, "from outside")
})

test_that("the machine is recorded for a duration, and waiting for ever is refused", {
  local_gpus(idle_gpu)
  # Long enough for the driver to answer on a busy machine.
  gs_start(pid = NULL, duration = as.difftime(5, units = "secs"))
  run <- gs_wait()
  expect_identical(run$report$subject, "machine")
  expect_equal(run$report$duration_seconds, 5, tolerance = 1e-3)
  gs_start()
  expect_refusal(gs_wait(), "would never end")
})

test_that("a recorder that ends before it has told of its start gives its file", {
  local_gpus(idle_gpu, faults = list(nvmlInit = "hang"))
  expect_warning(gs_start(duration = 0.01), "No GPU was recorded")
  expect_false(gs_mark("late"))
  expect_true(gs_stop()$report$complete)
})

test_that("gs_record() evaluates in place, and keeps the value", {
  local_gpus(idle_gpu)
  run <- gs_record({
    made_inside <- gs_step("add", 1 + 2)
    wait_until(nrow(gs_samples(session$recorders[[1]], "job")) > 0)
    made_inside * 2
  })
  expect_identical(c(made_inside, run$value), c(3, 6))
  expect_identical(gs_steps(run)$step, "add")
  expect_identical(unique(gs_samples(run, "job")$prompt_percent), 0)
})

test_that("gs_record() stops on an error, an interrupt and a return", {
  local_gpus(idle_gpu)
  failure <- errorCondition("out of memory", class = "mine")
  expect_message(expect_error(gs_record(gs_step("doomed", stop(failure))), class = "mine"), "gs_last")
  expect_true(gs_last()$report$complete)
  expect_identical(gs_steps(gs_last())$step, "doomed")

  interrupted <- function() {
    tools::pskill(Sys.getpid(), tools::SIGINT)
    Sys.sleep(60)
  }
  expect_message(tryCatch(gs_record(gs_step("long", interrupted())), interrupt = identity), "gs_last")
  expect_identical(gs_steps(gs_last())$step, "long")

  expect_message(expect_identical((function() gs_record(return(7)))(), 7), "gs_last")
  expect_length(session$recorders, 0)
})

test_that("a recorder that cannot start is an error with the cause, and the code is not run", {
  local_gpus(idle_gpu)
  expect_refusal(gs_record(stop("ran"), file = "/proc/none/run.gpuscope"), "did not start.*/proc/none")
  expect_refusal(gs_start(pid = 2^22 + 1), "no process 4194305")
  expect_refusal(gs_start(interval = 0.001), "interval")
  expect_refusal(gs_start(gpus = 3), "3")
  expect_refusal(gs_start(pid = 1.5), "`pid` must be")
  withr::local_options(gpuscope.bin = local_script("echo 'missing library' >&2; exit 127"))
  expect_refusal(gs_start(), "did not start. missing library")
  expect_length(session$recorders, 0)
  expect_identical(Sys.getenv("GPUSCOPE_MARKS"), "")
})

test_that("without a driver there is a warning at the start, and the host is recorded", {
  local_gpus(idle_gpu, faults = list(nvmlInit = "driver_not_loaded"))
  expect_warning(recorder <- gs_start(), "GPUs are not being recorded", class = "gpuscope_warning")
  gs_mark("work")
  wait_for_step(recorder, "work")
  run <- gs_stop()
  expect_identical(nrow(gs_samples(run)), 0L)
  expect_identical(gs_steps(run)$utilization_percent, NA_real_)
  expect_true("host_memory" %in% gs_series(run)$panel)
})

test_that("an existing file is kept unless it is to be overwritten", {
  local_gpus(idle_gpu)
  file <- file.path(withr::local_tempdir(), "-a 'b' $c.gpuscope")
  writeLines("precious", file)
  expect_warning(run <- gs_record(NULL, file = file), "overwrite = TRUE")
  expect_false(run$files == file)
  expect_identical(readLines(file), "precious")
  expect_identical(gs_record(NULL, file = file, overwrite = TRUE)$files, file)
})

test_that("paths and names that are not ASCII work in the C locale", {
  local_gpus(idle_gpu)
  folder <- withr::local_tempdir()
  expect_refusal(gs_start(paste0(folder, "/\xe9")), "UTF-8")
  withr::local_envvar(LC_ALL = "C")
  ended <- run_r(c(
    sprintf("setwd(%s)", deparse(folder)), "name <- 'donn\\xc3\\xa9es'",
    "run <- gs_record(gs_mark(name), file = name)", "cat(gs_samples(run, 'steps')$step == 'donn\\u00e9es')"
  ))
  expect_identical(ended$output, "TRUE")
  expect_length(list.files(folder), 1)
})

test_that("a recorder's death is told at the next mark, and what it wrote is kept", {
  local_gpus(busy_gpu())
  recorder <- gs_start()
  gs_mark("before")
  wait_for_step(recorder, "before")
  tools::pskill(recorder$process$get_pid(), tools::SIGKILL)
  recorder$process$wait()
  expect_no_warning(expect_message(expect_false(gs_mark("after")), "has died.*signal 9"))
  expect_silent(gs_mark("later"))
  expect_warning(run <- gs_stop(), "has died.*signal 9", class = "gpuscope_warning")
  expect_false(run$report$complete)
  expect_identical(gs_steps(run)$step, "before")
  expect_false(file.exists(recorder$marks_path))
})

test_that("a recorder that someone else stops is told of, and its file is whole", {
  local_gpus(idle_gpu)
  recorder <- gs_start()
  tools::pskill(recorder$process$get_pid(), tools::SIGTERM)
  recorder$process$wait()
  expect_warning(run <- gs_stop(), "from outside", class = "gpuscope_warning")
  expect_true(run$report$complete)
})

test_that("a recorder's death is told at once, while R computes", {
  local_gpus(idle_gpu)
  busy <- withr::local_tempfile(lines = "")
  r <- start_r(c(
    "{ recorder <- gs_start(); tools::pskill(recorder$process$get_pid(), tools::SIGKILL)",
    sprintf("while (file.exists(%s)) NULL }", deparse(busy))
  ))
  wait_until(length(line <- r$read_output_lines()) > 0)
  expect_match(line, "^gpuscope: the recorder of \"/.*[.]gpuscope\" has died, but R continues. It was killed")
  unlink(busy)
  expect_match(r$read_all_output(), "Warning.*has died")
})

test_that("a recorder's last words are its cause, at once and in the warning", {
  withr::local_envvar(GPUSCOPE_BIN = local_script(c(
    r"(echo '{"schema":1,"event":"started","path":"/a %s b","marks_path":"/proc/none"}'; read -r line)",
    r"(echo '{"schema":1,"event":"failed","message":"The disk is full."}')"
  )))
  ended <- run_r(c(
    "options(warn = 1); recorder <- gs_start()",
    "{ recorder$process$write_input('\\n'); invisible(recorder$process$wait()) }"
  ))
  expect_match(ended$output, "of \"/a %s b\" has died, but R continues. The disk is full.\n", fixed = TRUE)
  expect_match(ended$output, "Warning.*has died. The disk is full. gs_stop")
})

test_that("a recorder's death is a warning after the command, without any call of ours", {
  local_gpus(idle_gpu)
  ended <- run_r(c(
    "options(warn = 1); recorder <- gs_start()",
    "{ tools::pskill(recorder$process$get_pid(), tools::SIGKILL); recorder$process$wait() }",
    "message('next command')"
  ))
  expect_match(ended$output, "has died. .*signal 9.*next command")
  expect_identical(ended$status, 0L)
})

test_that("the recorder ends with R, even if R is killed and a forked worker lives on", {
  local_gpus(idle_gpu)
  file <- withr::local_tempfile(fileext = ".gpuscope")
  r <- start_r(c(
    sprintf("recorder <- gs_start(%s)", deparse(file)), "gs_mark('work')",
    "worker <- parallel::mcparallel(Sys.sleep(120))",
    "writeLines(paste(recorder$process$get_pid(), worker$pid, tempdir()))", "Sys.sleep(120)"
  ))
  wait_until(length(line <- r$read_output_lines()) > 0)
  told <- strsplit(line, " ")[[1]]
  withr::defer(unlink(told[3], recursive = TRUE))
  withr::defer(tools::pskill(as.integer(told[2]), tools::SIGKILL))
  tools::pskill(r$get_pid(), tools::SIGKILL)
  wait_until(!is_running(told[1]))
  run <- gs_read(file)
  expect_true(run$report$complete)
  expect_identical(gs_steps(run)$step, "work")
  expect_match(unlist(run$report$notes), "ended without stopping it")
})

test_that("a script that forgets gs_stop() leaves a whole file, and loads no ggplot2", {
  local_gpus(idle_gpu)
  file <- withr::local_tempfile(fileext = ".gpuscope")
  ended <- run_r(c(sprintf("gs_start(%s)", deparse(file)), "gs_mark('work')", "cat(isNamespaceLoaded('ggplot2'))"))
  expect_identical(ended, list(status = 0L, output = "FALSE"))
  expect_true(gs_read(file)$report$complete)
})

test_that("code that fails or is left early is no faster for it", {
  local_gpus(idle_gpu)
  whole <- gs_record(tryCatch(stop("caught"), error = function(error) Sys.sleep(0.3)))
  expect_null(whole$report$exit_code)
  suppressMessages(expect_error(gs_record(stop("out of memory")), "out of memory"))
  expect_identical(gs_last()$report$exit_code, 1L)
  expect_identical(gs_compare(whole, gs_last())$outcome, "unknown")
  suppressMessages(tryCatch(gs_record(warning("slow")), warning = identity))
  expect_identical(gs_last()$report$exit_code, 1L)
})

test_that("a recording whose file was overwritten does not pass for the new one", {
  local_gpus(idle_gpu)
  file <- withr::local_tempfile(fileext = ".gpuscope")
  old <- gs_record(gs_mark("first"), file = file)
  new <- gs_record(gs_mark("second"), file = file, overwrite = TRUE)
  expect_identical(gs_steps(old)$step, "first")
  expect_refusal(gs_samples(old, "steps"), "^\"[^\"]*\" has been replaced.*own.$")
  expect_refusal(gs_compare(old, new), "has been replaced")
  expect_identical(gs_samples(new, "steps")$step, "second")
})

test_that("a recording whose temporary file is gone says how to keep one", {
  local_gpus(idle_gpu)
  run <- gs_record(gs_mark("first"))
  unlink(run$files)
  expect_identical(gs_steps(run)$step, "first")
  expect_no_warning(expect_refusal(summary(run), "no longer exists.*gs_save"))
})

test_that("a missing program is one error", {
  withr::local_options(gpuscope.bin = "/no/such/program")
  expect_no_warning(expect_refusal(gs_start(), "is not a program"))
})
