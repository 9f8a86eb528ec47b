#' Start and stop a recording
#'
#' `gs_start()` starts the recorder beside R, and returns once it is sampling. `gs_stop()` ends it and reads what it
#' wrote. `gs_wait()` does the same once the recorded process has ended or the `duration` is over. To record one piece
#' of code, [gs_record()] is simpler.
#'
#' A recorder that cannot start is an error. If one dies, a line on standard error says so at once, also while R
#' computes; a message follows at the next mark, and a warning when the present command ends. Your code goes on, and
#' `gs_stop()` gives what was recorded until then. Without a working GPU there is a warning, and the host and the
#' processes are recorded.
#'
#' Ctrl-C does not reach the recorder. It ends by itself when R does, also if R crashes, and leaves a whole file.
#'
#' @param file Where to write the recording, usually `*.gpuscope`, or a folder for it. By default it is a temporary
#'   file, which is gone when R ends unless [gs_save()] keeps it.
#' @param pid The process to record with all its descendants, by default this R session. `NULL` records the machine.
#' @param gpus The GPUs that count: indices as in `nvidia-smi`, which start at 0, or UUIDs. By default those that the
#'   process uses or that its `CUDA_VISIBLE_DEVICES` names.
#' @param interval The time between readings, from 0.05 s: seconds, a `difftime`, or text such as `"500ms"`.
#' @param duration If given, the recorder ends by itself after this time.
#' @param overwrite Whether to replace a `file` that exists. Otherwise the next free name is taken, with a warning.
#' @param prompt Whether this session may wait for you meanwhile. Its pauses at a console or in RStudio are then set
#'   aside, and do not count as slowness.
#' @param stacks How to sample R's call stack for [gs_hotspots()]. `"cpu"` samples while R computes. `"elapsed"` also
#'   samples while it sleeps or waits, but its signals keep the timeouts of processx and callr from ever expiring, and
#'   can cut a sleep in C code short. `"none"` samples no stacks, not even those of Python.
#' @param recorder What `gs_start()` returned. By default the newest one that has not been stopped.
#' @return `gs_start()` invisibly gives a recorder, whose `path` is the file. `gs_stop()` and `gs_wait()` give a
#'   [recording][gs_read].
#' @examplesIf gs_available()
#' gs_start()
#' gs_mark("simulate")
#' x <- matrix(rnorm(1e5), 500)
#' gs_mark("decompose")
#' s <- svd(x)
#' run <- gs_stop()
#' gs_steps(run)[c("step", "duration_seconds", "verdict")]
#' @export
gs_start <- function(file = NULL, pid = Sys.getpid(), gpus = NULL, interval = 0.2, duration = NULL, overwrite = FALSE,
                     prompt = TRUE, stacks = "cpu") {
  file <- file %||% tempfile("run-", tempdir(check = TRUE), ".gpuscope")
  check_string(file)
  file <- absolute_path(file)
  if (!validUTF8(file)) {
    fail("The path ", quoted(file), " is not valid UTF-8. Give another `file`.")
  }
  check_flag(overwrite)
  check_flag(prompt)
  check_choice(stacks, c("cpu", "elapsed", "none"))
  if (!is.null(pid) && !(is_number(pid) && pid >= 1 && pid <= .Machine$integer.max && pid == round(pid))) {
    fail("`pid` must be the number of one process, or NULL for the whole machine.")
  }
  args <- c(
    option("output", file), if (!is.null(pid)) option("pid", as.integer(pid)), gpu_option(gpus),
    time_option("interval", interval), time_option("duration", duration), if (overwrite) "--force",
    if (!prompt && isTRUE(pid == Sys.getpid())) "--no-prompt", if (stacks == "none") "--no-stacks"
  )
  if (!is.null(gpus)) {
    snapshot_gpus(gpus, counters = FALSE) # The recorder would go on without a GPU that does not exist.
  }
  endless <- is.null(duration) && (is.null(pid) || pid == Sys.getpid())
  invisible(launch_recorder(args, pid, endless, new_profile(stacks, pid)))
}

#' @rdname gs_start
#' @export
gs_stop <- function(recorder = NULL) {
  recorder <- chosen_recorder(recorder)
  catch_up(recorder) # Someone else may have stopped it.
  ask_to_stop(recorder)
  collect(recorder)
}

#' @rdname gs_start
#' @export
gs_wait <- function(recorder = NULL) {
  recorder <- chosen_recorder(recorder)
  if (recorder$endless && !has_ended(recorder)) {
    fail("This recording has no `duration` and follows no other process, so it would never end. Call gs_stop().")
  }
  collect(recorder)
}

chosen_recorder <- function(recorder) {
  if (is.null(recorder)) {
    if (length(session$recorders) == 0) {
      fail("Nothing is being recorded. gs_start() starts a recording, and gs_last() gives the last one.")
    }
    recorder <- session$recorders[[length(session$recorders)]]
  }
  check_recorder(recorder)
  if (!is_own(recorder)) {
    fail("Only the R process that started a recording can end it. Other processes can read it with gs_read().")
  }
  recorder
}

check_recorder <- function(recorder) {
  if (!inherits(recorder, "gpuscope_recorder")) {
    fail("`recorder` must be what gs_start() returned.")
  }
}

collect <- function(recorder) {
  await(recorder, "recording")
  forget(recorder)
  session$last_path <- recorder$path
  tell_news(recorder)
  gs_read(recorder)
}

#' Record a piece of code
#'
#' Starts a recording, evaluates `expr` where it stands, as [system.time()] does, and stops the recording, also after
#' an error or an interrupt. The error then goes on as usual, and `gs_last()` gives what was recorded up to it, as a run
#' that failed. So it is too if a handler or `return()` leaves the code early.
#'
#' @param expr The code to record. Mark its steps with [gs_mark()] or [gs_step()].
#' @param ...,prompt Passed to [gs_start()], such as `file`, `gpus` and `interval`.
#' @return A [recording][gs_read]. That of `gs_record()` has the value of `expr` as `value`. `gs_last()` gives the one
#'   that was stopped last in this session.
#' @examplesIf gs_available()
#' run <- gs_record({
#'   x <- gs_step("simulate", matrix(rnorm(1e5), 500))
#'   gs_step("decompose", svd(x)$d[1])
#' })
#' run
#' run$value
#'
#' try(gs_record(stop("out of memory")))
#' gs_last()
#' @export
gs_record <- function(expr, ..., prompt = FALSE) {
  if (missing(expr)) {
    fail("gs_record() needs the code to record. gs_start() records until gs_stop().")
  }
  recorder <- gs_start(..., prompt = prompt)
  on.exit(stop_early(recorder))
  update_profile(recorder$profile, substitute(expr))
  value <- expr
  on.exit()
  # A fault of the recording must not cost the result of hours of work.
  recording <- tryCatch(gs_stop(recorder), gpuscope_error = function(error) {
    warn("The recording cannot be read, so the result has only the `value`. ", conditionMessage(error))
    list()
  })
  recording["value"] <- list(value)
  recording
}

# Nothing here may hide the error that is on its way.
stop_early <- function(recorder) {
  if (is_own(recorder)) {
    ask_to_stop(recorder, status = if (is.null(recorder$pid) || recorder$pid == Sys.getpid()) 1)
    tryCatch(
      {
        gs_stop(recorder)
        message("Your code did not finish. gs_last() gives its recording, ", quoted(recorder$path), ".")
      },
      error = function(error) message("The recording cannot be read. ", conditionMessage(error))
    )
  }
}

#' @rdname gs_record
#' @export
gs_last <- function() {
  gs_read(session$last_path %||% fail("No recording has been stopped in this session. gs_read() opens an older one."))
}

#' @export
print.gpuscope_recorder <- function(x, ...) {
  check_recorders()
  subject <- if (is.null(x$pid)) "the machine" else paste("process", as.integer(x$pid), "and its descendants")
  cat("<gpuscope recorder> of ", subject, ": ", x$state, "\n", sep = "")
  writeLines(encodeString(c(x$failure, paste("File:", x$path))))
  invisible(x)
}
