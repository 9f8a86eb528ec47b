# The life of `gpuscope record --control`, whose protocol docs/reference/json.md describes.

# What this session is recording, and the column types once the program has given them.
session <- new.env(parent = emptyenv())
session$recorders <- list()

# Without processx: at R's exit its handles are freed before this runs, and using them can crash.
end_all_recorders <- function() {
  for (recorder in own_recorders()) {
    if (!has_ended(recorder) && is_living_child(recorder$process_id)) {
      tools::pskill(recorder$process_id, tools::SIGTERM)
      limit <- Sys.time() + 5
      while (is_living_child(recorder$process_id) && Sys.time() < limit) Sys.sleep(0.02)
    }
    forget(recorder)
  }
}

is_living_child <- function(pid) {
  stat <- tryCatch(suppressWarnings(readLines(sprintf("/proc/%d/stat", pid))), error = function(error) "")
  any(grepl(sprintf("\\) [^Z] %d ", Sys.getpid()), stat))
}

# A forked worker inherits the list, but must leave the pipes to its parent.
is_own <- function(recorder) {
  recorder$owner == Sys.getpid()
}

own_recorders <- function() {
  Filter(is_own, session$recorders)
}

# `endless` is whether only we should end it.
launch_recorder <- function(args, pid, endless, profile) {
  recorder <- structure(new.env(parent = emptyenv()), class = "gpuscope_recorder")
  recorder$owner <- Sys.getpid()
  recorder$pid <- pid
  recorder$endless <- endless
  recorder$state <- "starting"
  recorder$marks_path <- "" # A process may end before its recorder tells of the start.
  recorder$profile <- profile
  args <- c("record", "--control", args, option("code", profile$file))
  list2env(start_with_relay(gs_binary(), args, own_memory(pid)), recorder)
  recorder$process_id <- recorder$process$get_pid()
  on.exit(if (!is_listed(recorder)) ask_to_stop(recorder))
  await(recorder, "starting", seconds = 60)
  if (recorder$state == "starting") {
    recorder$process$kill()
    fail("The recorder did not start within a minute. Check that the disk of its file responds.")
  }
  if (is.null(recorder$path)) {
    fail("The recorder did not start. ", recorder$failure)
  }
  # Before it is listed: under options(warn = 2) a warning is an error, and then no recorder must be left behind.
  tell_news(recorder)
  set_recorders(c(session$recorders, recorder))
  update_profile(profile)
  recorder
}

# The recorder reads the stacks of a Python inside R, as under reticulate, from R's memory. Under Yama, as on Ubuntu, a
# child may not open that. But R may, and can pass it on for reading.
own_memory <- function(pid) {
  if (!isTRUE(pid == Sys.getpid())) {
    return(list())
  }
  tryCatch(list(processx::conn_create_file("/proc/self/mem", read = TRUE)), error = function(error) list())
}

is_listed <- function(recorder) {
  any(vapply(session$recorders, identical, NA, recorder))
}

forget <- function(recorder) {
  end_profile(recorder$profile)
  unlink(recorder$profile$file)
  set_recorders(Filter(function(each) !identical(each, recorder), session$recorders))
}

set_recorders <- function(recorders) {
  if (length(session$recorders) == 0) {
    session$outer_marks <- Sys.getenv("GPUSCOPE_MARKS")
  }
  session$recorders <- recorders
  # Programs that R starts mark into the newest recording, and afterwards again into that of `gpuscope run`.
  marks <- if (length(recorders) > 0) recorders[[length(recorders)]]$marks_path else session$outer_marks
  if (nzchar(marks)) Sys.setenv(GPUSCOPE_MARKS = marks) else Sys.unsetenv("GPUSCOPE_MARKS")
  if (length(recorders) > 0 && !"gpuscope" %in% getTaskCallbackNames()) {
    addTaskCallback(after_each_command, name = "gpuscope")
  }
}

# R cannot raise a warning while it works, so it looks whenever it has the chance. FALSE removes the callback.
after_each_command <- function(...) {
  check_recorders()
  for (recorder in own_recorders()) {
    update_profile(recorder$profile)
  }
  length(session$recorders) > 0
}

check_recorders <- function(tell = tell_news) {
  for (recorder in session$recorders) {
    # Listening would be most of the cost of a mark in a loop, so a living recorder is heard once a second.
    second <- floor(unclass(Sys.time()))
    if (is_own(recorder) && (!identical(second, recorder$heard_in) || !recorder$process$is_alive())) {
      recorder$heard_in <- second
      catch_up(recorder)
      tell(recorder)
    }
  }
}

catch_up <- function(recorder) {
  listen(recorder, 0)
  if (!recorder$process$is_alive()) {
    await(recorder, "recording", seconds = 10) # Its last words may still be with the relay.
  }
}

# `status` is what the recorded code would have exited with, had it been a program.
ask_to_stop <- function(recorder, status = NULL) {
  recorder$endless <- FALSE
  end_profile(recorder$profile)
  # Closing the pipe is not enough: forked workers hold it too. A recorder that has ended cannot be written to.
  try(recorder$process$write_input(paste0(status, "\n")), silent = TRUE)
}

await <- function(recorder, state, seconds = Inf) {
  limit <- Sys.time() + seconds
  while (recorder$state == state && Sys.time() < limit) {
    listen(recorder, 200)
    if (recorder$state == "recording" && state == "recording") {
      tell_news(recorder) # It may be saying why it takes so long.
    }
  }
}

listen <- function(recorder, milliseconds) {
  relay <- recorder$relay
  if (has_ended(recorder) || relay$poll_io(milliseconds)[["output"]] != "ready") {
    return()
  }
  while (length(lines <- relay$read_output_lines()) > 0) {
    for (line in lines) {
      take_event(recorder, tryCatch(as.list(jsonlite::parse_json(line)), error = function(error) list()))
    }
  }
  if (!has_ended(recorder) && !relay$is_incomplete_output()) {
    process <- recorder$process
    process$wait(2000)
    take_failure(recorder, cause_of_exit(process$get_exit_status(), process$read_error()))
    unlink(recorder$marks_path)
  }
}

has_ended <- function(recorder) {
  recorder$state %in% c("finished", "failed")
}

take_event <- function(recorder, event) {
  switch(event[["event"]] %||% "",
    warning = recorder$news <- c(recorder$news, in_our_words(event$message)),
    started = list2env(list(state = "recording", path = as_path(event$path), marks_path = event$marks_path), recorder),
    finished = take_finish(recorder, as_path(event$path)),
    failed = take_failure(recorder, in_our_words(event$message))
  )
}

# A path is bytes. Marked as UTF-8, R would try to translate it in the C locale of a batch job.
as_path <- function(text) {
  Encoding(text) <- "unknown"
  text
}

take_finish <- function(recorder, path) {
  end_profile(recorder$profile)
  recorder$state <- "finished"
  recorder$path <- path
  recorder$stamp <- stamp_of(path)
  if (recorder$endless) {
    recorder$news <- c(recorder$news, paste0(
      "The recorder of ", quoted(path), " was stopped by a signal from outside. gs_stop() gives what it had recorded."
    ))
  }
}

take_failure <- function(recorder, cause) {
  end_profile(recorder$profile)
  recorder$state <- "failed"
  recorder$failure <- cause
  recorder$news <- c(recorder$news, paste0(
    "The recorder of ", quoted(recorder$path), " has died. ", cause, " gs_stop() gives what it had recorded."
  ))
}

# Inside the user's code a warning could be caught as its own, or be an error. It follows when that code has ended.
mention_news <- function(recorder) {
  for (text in setdiff(recorder$news, recorder$mentioned)) {
    message(encodeString(text))
  }
  recorder$mentioned <- recorder$news
}

tell_news <- function(recorder) {
  news <- recorder$news
  recorder$news <- NULL
  for (text in news) {
    warn(encodeString(text))
  }
}
