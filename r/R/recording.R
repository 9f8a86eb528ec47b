#' Read a recording or a log
#'
#' Opens a recording of gpuscope, the files of CudaMon, or a log of `nvidia-smi --query-gpu` or `nvidia-smi dmon`. A
#' recording that is still running can be read as far as it has come.
#'
#' The report is made at once. The samples stay in the file until [gs_samples()] or a plot asks for them, so keep the
#' file, and not only the R object: see [gs_save()].
#'
#' @param path A recording, several that follow each other, the folder of a job on many nodes, or a log. For CudaMon,
#'   its `path_prefix` or any of its three files. A running [recorder][gs_start] will do too, and so will a
#'   recording that was read before, to read a part of it. `"demo:analysis"`,
#'   `"demo:spin"`, `"demo:starved"` and `"demo:starved-fixed"` are real recordings that come with the program.
#' @param from,to Only this part, as times since the start: seconds, a `difftime`, or text such as `"1:30"` or `"5m"`.
#' @param columns For a log without a header, the names that `--query-gpu` was given.
#' @param interval For a log without times, the time between its readings.
#' @param date_order For a log with dates such as 03/06/2025, `"dmy"` or `"mdy"`.
#' @param gpu_count For a log whose rows name no GPU, how many take turns.
#' @param tz For a log whose times name no zone, the one that it was written in. By default the local one.
#' @return A `gpuscope_recording`: a list with the `files` and the whole `report`, as `gpuscope report --json` gives it.
#'   Every function that takes a recording also takes a path.
#' @seealso [summary.gpuscope_recording()], [plot.gpuscope_recording()], [gs_steps()], [gs_samples()]
#' @examplesIf gs_available()
#' gs_read("demo:analysis")
#' gs_read("demo:analysis", from = 10, to = 20)
#' @export
gs_read <- function(path, from = NULL, to = NULL, columns = NULL, interval = NULL, date_order = NULL, gpu_count = NULL,
                    tz = NULL) {
  earlier <- NULL
  if (inherits(path, "gpuscope_recorder")) {
    path <- check_file(list(files = path$path, stamp = path$stamp))$files
  } else if (inherits(path, "gpuscope_recording")) {
    earlier <- check_file(path)
    path <- path$files
  }
  if (!is.character(path) || length(path) == 0 || anyNA(path) || !all(nzchar(path))) {
    fail("Give a recording from gs_record(), gs_stop() or gs_read(), or the path of a recording or a log.")
  }
  check_zone(tz)
  recording <- list(
    files = ifelse(startsWith(path, "demo:"), path, absolute_path(path)),
    part = c(from = time_option("from", from) %||% earlier_edge(earlier, "from"),
             to = time_option("to", to) %||% earlier_edge(earlier, "to")),
    log_options = c(
      option("columns", columns), time_option("interval", interval), option("date-order", date_order),
      option("gpu-count", gpu_count)
    ) %||% earlier[["log_options"]],
    env = c(TZ = tz) %||% earlier[["env"]]
  )
  structure(with_report(recording), class = "gpuscope_recording")
}

earlier_edge <- function(earlier, name) {
  as.list(earlier[["part"]])[[name]]
}

# A finished recording never changes, so a file that does is another run's.
with_report <- function(recording) {
  recording$stamp <- NULL
  recording$report <- run_for_json(c("report", input_args(recording)), env = recording$env)
  if (recording$report$complete && !is_imported(recording)) {
    recording$stamp <- stamp_of(recording$files[1])
  }
  recording
}

is_imported <- function(recording) {
  recording$report$subject %in% c("log", "profile")
}

stamp_of <- function(file) {
  if (utils::file_test("-f", file)) c(file.size(file), as.numeric(file.mtime(file)))
}

check_file <- function(recording) {
  stamp <- recording[["stamp"]]
  if (!is.null(stamp) && !file.exists(recording$files[1])) {
    fail(
      "The recording's file, ", quoted(recording$files[1]), ", no longer exists. If you moved it, open it with ",
      "gs_read(). R deletes temporary recordings when it exits: keep them with gs_save(), not saveRDS()."
    )
  }
  if (!is.null(stamp) && !identical(stamp, stamp_of(recording$files[1]) %||% stamp)) {
    fail(
      quoted(recording$files[1]), " has been replaced or changed since it was read. Open it again with gs_read(). ",
      "To keep both runs, give each a file of its own."
    )
  }
  recording
}

# An unknown zone would silently count as UTC.
check_zone <- function(tz) {
  if (!is.null(tz) && !(is_string(tz) && tz %in% c("UTC", OlsonNames()))) {
    fail("`tz` must be a time zone such as \"Europe/Rome\". OlsonNames() lists them.")
  }
}

as_recording <- function(x) {
  if (inherits(x, "gpuscope_recording")) x else gs_read(x)
}

input_args <- function(recording) {
  check_file(recording)
  unname(c(recording$part, recording$log_options, recording$files))
}

# The rows of gs_gpus() for `gpus`, as gs_samples() describes that argument.
chosen_gpus <- function(recording, gpus) {
  known <- gs_gpus(recording)
  if (is.null(gpus) || identical(gpus, "all")) {
    return(known[!is.null(gpus) | known$in_job | !any(known$in_job), ])
  }
  gpu_option(gpus)
  rows <- lapply(as.character(gpus), function(gpu) {
    by_uuid <- which(startsWith(known$uuid, gpu))
    found <- c(which(known$gpu_index == gpu | gpu_keys(known) == gpu), if (length(by_uuid) == 1) by_uuid)
    if (length(found) == 0) {
      has <- listed(unique(known$gpu_index))
      fail(quoted(gpu), " does not match exactly one GPU of this recording, which has: ", has, ". See gs_gpus().")
    }
    found
  })
  known[unique(unlist(rows)), ]
}

# Each host of a job has its own GPU 0.
gpu_keys <- function(frame) {
  sprintf("%s:%d", frame$host, frame$gpu_index)
}

#' @export
print.gpuscope_recording <- function(x, ...) {
  report <- x$report
  gpus <- gs_gpus(x)
  models <- table(replace(gpus$name, is.na(gpus$name), "unknown model")[!gpus$used_by_job %in% FALSE])
  findings <- unique(gs_findings(x)$id)
  state <- if (report$complete) "" else ", unfinished"
  cat(sprintf("<gpuscope recording> of %.1f s%s\n", report$duration_seconds, state))
  print_fields(
    File = paste0(listed(x$files), if (startsWith(x$files[1], tempdir())) " (temporary: gs_save() keeps it)"),
    GPUs = if (length(models) == 0) "none used" else listed(sprintf("%d x %s", models, names(models))),
    Steps = listed(gs_steps(x)$step),
    Verdict = sprintf("%s (%s)", report$verdict, report$confidence),
    Findings = listed(findings),
    Lines = if (length(report$hotspots) > 0) listed(hotspot_labels(gs_hotspots(x)), 3),
    Notes = joined(report$notes, " "),
    Next = "summary() says why, and plot() shows it."
  )
  invisible(x)
}

hotspot_labels <- function(hotspots) {
  places <- ifelse(is.na(hotspots$line), hotspots[["function"]], paste0(basename(hotspots$file), ":", hotspots$line))
  sprintf("%s (%.1f s)", places, hotspots$seconds)
}

listed <- function(items, most = 8) {
  more <- if (length(items) > most) paste("and", length(items) - most, "more")
  if (length(items) == 0) "none" else toString(c(utils::head(items, most), more))
}

print_fields <- function(...) {
  fields <- c(...)
  for (name in names(fields)[!is.na(fields)]) {
    lines <- strwrap(encodeString(fields[[name]]), getOption("width") - 10)
    writeLines(paste0(formatC(c(name, rep("", length(lines) - 1)), width = -10), lines))
  }
}

#' Why is it slow?
#'
#' Prints the report: what limits the run and each step, the evidence, what to change, and the statistics.
#'
#' | Verdict | Meaning |
#' |---|---|
#' | `gpu-compute`, `gpu-memory-bandwidth` | the chip is full, and this unit is the limit |
#' | `gpu-video` | the video encoder or decoder is the limit |
#' | `gpu-busy` | the GPU is the limit, and the readings say no more |
#' | `underfilled` | kernels run all the time, on a small part of the chip |
#' | `launch` | many small kernels; the thread that launches them is the limit |
#' | `transfer`, `communication` | copies between host and GPU; collectives between GPUs |
#' | `peer-wait` | the job's GPUs wait for one of them |
#' | `host-cpu`, `host-io` | the GPU waits for CPU work, or for storage |
#' | `host-wait` | the GPU waits while the job sleeps |
#' | `idle` | neither the GPU nor the CPU is doing anything |
#' | `unknown` | too short, or too little evidence |
#'
#' @param object A [recording][gs_read].
#' @param all Whether to print every step, process and metric.
#' @param ... Not used.
#' @return A list that prints as the report. It has the run's `verdict`, `confidence`, `evidence`, `advice`,
#'   `duration_seconds` and `energy_joules`, its time `budget` in seconds, and the data frames `steps`, `findings`,
#'   `hotspots` and `gpus`.
#' @examplesIf gs_available()
#' why <- summary(gs_read("demo:starved"))
#' why
#' why$verdict
#' @export
summary.gpuscope_recording <- function(object, all = FALSE, ...) {
  check_flag(all)
  report <- object$report
  whole <- c("verdict", "confidence", "evidence", "advice", "duration_seconds", "energy_joules")
  uses <- setdiff(grep("_seconds$", names(report$budget), value = TRUE), "greatest_gain_seconds")
  parts <- list(
    budget = unlist(records_frame(list(report$budget), uses)),
    steps = gs_steps(object), findings = gs_findings(object), hotspots = gs_hotspots(object), gpus = gs_gpus(object),
    text = run_for_text(c("report", if (all) "--all", input_args(object)), env = object$env)
  )
  structure(c(records_frame(list(report), whole), parts), class = "summary.gpuscope_recording")
}

#' @export
print.summary.gpuscope_recording <- function(x, ...) {
  writeLines(x$text)
  invisible(x)
}
