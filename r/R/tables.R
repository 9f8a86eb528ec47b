#' The report as data frames
#'
#' Means are weighted by time, and leave gaps and unknown readings out. Times count from the recording's start.
#'
#' - `gs_steps()` has a row for each step's name, with all its occurrences and workers merged: its time, verdict and
#'   advice, its GPU energy, and the job's CPU use and peak memory. Of the GPUs that the job used, it has the mean of
#'   the loads, the highest of the peaks and the sum of power, and `NA` if it used none. For each occurrence, see
#'   `gs_samples(x, "steps")`.
#' - `gs_findings()` has a row for each thing to act on, the worst first. `gpus` and `uuids` are lists of its GPUs.
#' - `gs_gpus()` has a row for each recorded GPU. `in_job` says whether it is the job's.
#' - `gs_processes()` has a row for each of the 100 processes with most GPU memory, and then most CPU time. `owner` is
#'   `"job"`, `"presumed_job"` or `"stranger"`.
#' - `gs_statistics()` has the `mean`, `min` and `max` of every known [metric][gs_glossary] of each GPU, the job and the
#'   host (`source`), for each `step` and for the whole run, where `step` is `NA`.
#'
#' @param x A [recording][gs_read], or its path.
#' @return A data frame.
#' @seealso [gs_samples()] for the readings themselves.
#' @examplesIf gs_available()
#' run <- gs_read("demo:analysis")
#' gs_steps(run)[c("step", "duration_seconds", "verdict", "utilization_percent", "energy_joules")]
#' gs_gpus(run)[c("gpu_index", "name", "peak_memory_bytes")]
#' gs_processes(run)[c("pid", "name", "cpu_seconds", "peak_gpu_memory_bytes")]
#' subset(gs_statistics(run), metric == "power_watts")
#' gs_findings("demo:spin")[c("id", "severity", "title")]
#' @export
gs_steps <- function(x) {
  figures <- c(
    "utilization_percent", "sm_active_percent", "peak_memory_bytes", "peak_temperature_celsius", "power_watts"
  )
  records_frame(as_recording(x)$report$steps, c(
    step = "name", "depth", "count", "writers", "start_seconds", "duration_seconds", "verdict", "confidence",
    paste0("gpu_figures.", figures), "energy_joules", cpu_percent = "job.metrics.cpu_percent.mean",
    peak_host_memory_bytes = "job.metrics.host_memory_bytes.max", "evidence", "advice"
  ))
}

#' @rdname gs_steps
#' @export
gs_findings <- function(x) {
  findings <- as_recording(x)$report$findings
  frame <- records_frame(findings, c(
    "id", "severity", "confidence", "step", "start_seconds", "end_seconds", "cost_seconds",
    "title", "evidence", "advice"
  ))
  frame$gpus <- lapply(findings, function(finding) as.integer(finding$gpu_indices))
  frame$uuids <- lapply(findings, function(finding) as.character(finding$gpus))
  frame
}

#' @rdname gs_steps
#' @export
gs_gpus <- function(x) {
  records_frame(as_recording(x)$report$gpus, c(
    "host", gpu_index = "index", "uuid", "name", "in_job", "used_by_job", "verdict", "confidence",
    utilization_percent = "metrics.utilization_percent.mean", sm_active_percent = "metrics.sm_active_percent.mean",
    peak_memory_bytes = "memory.peak_bytes", peak_temperature_celsius = "metrics.temperature_celsius.max",
    power_watts = "metrics.power_watts.mean", memory_total_bytes = "metrics.memory_total_bytes.max",
    "energy_joules", "energy_estimated"
  ))
}

#' @rdname gs_steps
#' @export
gs_processes <- function(x) {
  records_frame(as_recording(x)$report$processes, c(
    "pid", "name", "user", "owner", "cpu_seconds", "peak_host_memory_bytes", "peak_gpu_memory_bytes", "host", "rank",
    "command"
  ))
}

#' @rdname gs_steps
#' @export
gs_statistics <- function(x) {
  report <- as_recording(x)$report
  of_source <- function(usage, source, step) {
    known <- Filter(function(statistics) !is.null(statistics$mean), usage$metrics)
    lapply(names(known), function(metric) {
      c(known[[metric]], list(step = step, source = source, of = usage, metric = metric))
    })
  }
  of_part <- function(part, step) {
    gpus <- unlist(lapply(part$gpus, of_source, "gpu", step), recursive = FALSE)
    c(gpus, of_source(part$job, "job", step), of_source(part$host, "host", step))
  }
  steps <- unlist(lapply(report$steps, function(step) of_part(step, step$name)), recursive = FALSE)
  columns <- c("step", "source", "of.host", gpu_index = "of.index", "metric", "mean", "min", "max")
  records_frame(c(of_part(report, NA), steps), columns)
}

#' The lines of code that cost GPU time
#'
#' A row for each line of your code that the GPU waited for, the costliest first. Work that R does while the GPU is busy
#' costs nothing, and is not listed.
#'
#' [gs_record()] and [gs_start()] sample this R process with [utils::Rprof()], which needs R 4.4. If you are already
#' using `Rprof()`, it is left alone and R's lines are not recorded. Python code, as under reticulate, gets its own
#' lines. The R code of workers, such as those of [parallel::mclapply()], is not sampled.
#'
#' R knows lines only where it keeps the source, which it does by default at a console and in RStudio. Code that you
#' typed is called `Input 1`, `Input 2` and so on. `Rscript` keeps no source, so there you get only the names of your
#' functions. For lines, run `Rscript -e 'source("job.R", keep.source = TRUE)'`.
#'
#' @inheritParams gs_steps
#' @param step The name of a step. By default the whole run.
#' @return A data frame with the `file`, `line`, `function` and `code` of each place, the `library_function` that it was
#'   in, the `seconds` of GPU time that it cost, their `category` and `basis`, the `state` of the thread, the `pid`
#'   and `rank` of the process, and as `cause` the id of the finding that explains it.
#' @examplesIf gs_available()
#' run <- gs_record(gs_step("decompose", svd(matrix(rnorm(1e5), 500))))
#' gs_hotspots(run)[c("file", "line", "code", "seconds")]
#' gs_hotspots(run, "decompose")
#' @export
gs_hotspots <- function(x, step = NULL) {
  part <- as_recording(x)$report
  if (!is.null(step)) {
    check_string(step)
    part <- Find(function(each) each$name == step, part$steps) %||%
      fail("There is no step ", quoted(step), ". gs_steps() lists those that there are.")
  }
  records_frame(part$hotspots, c(
    "file", "line", "function", "code", "library_function", "seconds", "category", "state", "basis", "pid", "rank",
    "cause"
  ))
}

#' The readings as a data frame
#'
#' Every table begins with `time` (UTC), `seconds` (since the start) and `host`, and names the innermost `step` that was
#' under way. [gs_glossary()] explains the metrics. The tables have different times, and a GPU has no rows while it is
#' lost. `as.data.frame(x)` is `gs_samples(x)`.
#'
#' | `table` | A row for each |
#' |---|---|
#' | `"gpus"` | GPU and reading |
#' | `"gpu_processes"` | process on a GPU and reading |
#' | `"host"` | reading of the machine: CPU, memory, disks and network |
#' | `"job"` | reading of the recorded process and its descendants together |
#' | `"processes"` | one of those processes and reading |
#' | `"threads"` | busy thread and reading |
#' | `"steps"` | occurrence of a step |
#' | `"events"` | error of a GPU, or its loss or recovery |
#'
#' @param x A [recording][gs_read], or its path. For a part of a long one, give [gs_read()] `from` and `to`.
#' @param table One of the tables below.
#' @param gpus Indices or UUIDs, or `"all"`. By default the job's GPUs, or all if it has none. With several hosts, an
#'   index stands for that GPU of each, and `"node2:0"` for one.
#' @return A data frame. An unknown reading is `NA`.
#' @seealso [gs_series()] for the long form.
#' @examplesIf gs_available()
#' samples <- gs_samples("demo:analysis")
#' aggregate(power_watts ~ step, samples, max)
#' head(gs_samples("demo:analysis", "host")[c("seconds", "step", "cpu_percent", "memory_used_bytes")])
#' @export
gs_samples <- function(x, table = "gpus", gpus = NULL) {
  x <- as_recording(x)
  shown <- gpu_keys(chosen_gpus(x, gpus))
  file <- tempfile("samples-", tempdir(check = TRUE), ".csv")
  on.exit(unlink(file))
  frame <- csv_frame(gs_export(x, file, table))
  if (is.null(frame$gpu_index)) frame else rows_where(frame, gpu_keys(frame) %in% shown)
}

#' @export
as.data.frame.gpuscope_recording <- function(x, ...) {
  gs_samples(x)
}
