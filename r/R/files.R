#' Keep a recording
#'
#' Copies a recording to a file of your choice, as a temporary one is gone when R ends. A log becomes a recording. The
#' whole of it is kept, whatever `from` and `to` it was read with; of one that still runs, what there is so far.
#'
#' @param x A [recording][gs_read], or its path.
#' @param file The file to write.
#' @param overwrite Whether to replace a file that exists.
#' @return The recording in its new place, invisibly.
#' @examplesIf gs_available()
#' run <- gs_record(Sys.sleep(0.1))
#' run <- gs_save(run, tempfile(fileext = ".gpuscope"))
#' @export
gs_save <- function(x, file, overwrite = FALSE) {
  x <- check_file(as_recording(x))
  check_string(file)
  check_flag(overwrite)
  file <- absolute_path(file)
  if (dir.exists(file)) {
    fail(quoted(file), " is a folder. Give the name of a file in it.")
  }
  if (startsWith(x$files[1], "demo:")) {
    fail("A demo is part of the program, and cannot be saved. Use gs_export() to write its readings.")
  }
  if (!is_imported(x) && !is_one_file(x$files)) {
    fail("gs_save() takes one recording, or a log. Copy the parts of a recording with file.copy().")
  }
  if (file.exists(file) && (!overwrite || normalizePath(file) %in% normalizePath(x$files, mustWork = FALSE))) {
    fail(quoted(file), " exists. Choose another name", if (!overwrite) ", or give `overwrite = TRUE`", ".")
  }
  # An unfinished recording may be in the middle of a commit, which only the program can see past.
  if (is_imported(x) || !x$report$complete) {
    run_gpuscope(c("import", option("output", file), if (overwrite) "--force", x$log_options, x$files), env = x$env)
  } else {
    copy_recording(x, file)
  }
  x[c("files", "log_options", "env")] <- list(file, NULL, NULL)
  invisible(with_report(x))
}

is_one_file <- function(paths) {
  length(paths) == 1 && !dir.exists(paths)
}

copy_recording <- function(x, file) {
  draft <- tempfile(".gpuscope-", dirname(file))
  on.exit(unlink(draft))
  problem <- tryCatch(
    if (!file.copy(x$files, draft) || !file.rename(draft, file)) "one of the two cannot be opened",
    warning = conditionMessage
  )
  if (!is.null(problem)) {
    fail(quoted(x$files), " cannot be copied to ", quoted(file), ": ", problem, ". Check for free space.")
  }
}

#' Export a recording as CSV, JSON or a Perfetto trace
#'
#' The program writes the file directly, so its size is not limited by R's memory. It has all recorded GPUs. In CSV,
#' unknown is an empty cell, and text that a spreadsheet would run as a formula gets an apostrophe before it.
#'
#' @inheritParams gs_save
#' @param table One of the [tables][gs_samples]. By default CSV has `"gpus"`, and JSON has all.
#' @param format `"csv"`, `"json"` or `"perfetto"`. By default the ending of `file` decides.
#' @return The file's path, invisibly.
#' @examplesIf gs_available()
#' file <- gs_export("demo:analysis", tempfile(fileext = ".csv"), table = "steps")
#' read.csv(file)
#' @export
gs_export <- function(x, file, table = NULL, format = NULL, overwrite = FALSE) {
  x <- as_recording(x)
  check_string(file)
  check_flag(overwrite)
  if (!is.null(table)) check_string(table)
  if (!is.null(format)) check_string(format)
  file <- absolute_path(file)
  options <- c(option("output", file), option("table", table), option("format", format), if (overwrite) "--force")
  run_gpuscope(c("export", options, input_args(x)), env = x$env)
  invisible(file)
}

#' Write the HTML report
#'
#' One file, with the verdicts and plots to zoom into, that opens offline in any browser. Only you can read it until
#' you send it or change its mode.
#'
#' @param x A [recording][gs_read], its path, or a [comparison][gs_compare].
#' @param file The file to write. By default a temporary one.
#' @param open Whether to show it, in RStudio's viewer or a browser.
#' @param overwrite Whether to replace a file that is no earlier report. An earlier report is always replaced.
#' @return The file's path, invisibly.
#' @examplesIf gs_available()
#' file <- gs_report("demo:analysis")
#' file.size(file)
#' @export
gs_report <- function(x, file = NULL, open = interactive() && is.null(file), overwrite = FALSE) {
  check_flag(open)
  check_flag(overwrite)
  temporary <- is.null(file)
  file <- file %||% tempfile("report-", tempdir(check = TRUE), ".html")
  check_string(file)
  file <- absolute_path(file)
  if (inherits(x, "gpuscope_comparison")) {
    args <- c("compare", x$args)
  } else {
    x <- as_recording(x)
    args <- c("report", input_args(x))
  }
  run_gpuscope(c(args, option("html", file), if (overwrite) "--force"), env = x[["env"]])
  if (open) {
    # RStudio's viewer shows only what is in the session's temporary folder.
    show <- (if (temporary) getOption("viewer")) %||% utils::browseURL
    show(file)
  }
  invisible(file)
}
