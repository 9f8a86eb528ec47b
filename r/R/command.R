# Running the program, and spelling its arguments. No shell is involved.

# processx reports a program that cannot be started with the lines of its own source.
starting <- function(program, start) {
  tryCatch(start, error = function(error) {
    cause <- sub(".*system error [0-9]+, ([^)]*)\\).*", "\\1", conditionMessage(error))
    fail(program, " could not be started: ", cause, ". Check that it is complete and was built for this machine.")
  })
}

# Gives the standard output. `env` is added to R's own environment.
run_gpuscope <- function(args, env = NULL, statuses = 0) {
  force(args) # Their error is not one of starting.
  binary <- gs_binary()
  result <- starting(binary, processx::run(
    binary, args,
    env = c("current", env), error_on_status = FALSE, encoding = "UTF-8"
  ))
  if (!result$status %in% statuses) {
    fail(cause_of_exit(result$status, result$stderr))
  }
  result$stdout
}

# What the program said, with its options as this package calls them.
in_our_words <- function(said) {
  said <- gsub(" See `gpuscope [a-z]+ --help`[.]", "", sub("Give -o ", "Give --output ", said, fixed = TRUE))
  own <- c("columns", "date-order", "duration", "format", "from", "gpu-count", "interval", "panels", "table", "to")
  ours <- c(
    force = "overwrite = TRUE", gpu = "gpus", output = "file", html = "file",
    stats::setNames(chartr("-", "_", own), own)
  )
  for (name in names(ours)) {
    outside_commands <- sprintf("`[^`]*`(*SKIP)(*FAIL)|(?<![^ (])--%s(?![\\w-])", name)
    said <- gsub(outside_commands, sprintf("`%s`", ours[[name]]), said, perl = TRUE)
  }
  said
}

cause_of_exit <- function(status, stderr) {
  said <- in_our_words(trimws(gsub("(^|\n)gpuscope: ", "\\1", stderr)))
  if (isTRUE(status < 0)) {
    trimws(paste0("gpuscope was killed by signal ", -status, ". ", said))
  } else if (nzchar(said)) {
    said
  } else {
    paste0("gpuscope ended with status ", status, " and gave no reason.")
  }
}

run_for_json <- function(args, ...) {
  as_document(run_gpuscope(c(args[1], "--json", args[-1]), ...))
}

as_document <- function(text) {
  force(text) # Or the program's own complaint would be caught below.
  document <- tryCatch(jsonlite::parse_json(text), error = function(error) NULL)
  if (!is.list(document) || !identical(document[["schema"]], 1L)) {
    fail(gs_binary(), " gave output that this package cannot read. Install both from the same release of gpuscope.")
  }
  document
}

# Gives lines. The program fits its text to a terminal only, so it gets one as wide as R's console, if one can be had.
run_for_text <- function(args, env = NULL) {
  force(args) # Or their error would be caught below.
  fitted <- tryCatch(on_terminal(args, env), error = function(error) NULL)
  strsplit(fitted %||% run_gpuscope(args, env), "\r?\n")[[1]]
}

on_terminal <- function(args, env) {
  process <- processx::process$new(
    gs_binary(), args,
    env = c("current", env, NO_COLOR = "1"), encoding = "UTF-8",
    pty = TRUE, pty_options = list(cols = as.integer(getOption("width")))
  )
  on.exit(process$kill())
  text <- process$read_all_output()
  process$wait()
  if (identical(process$get_exit_status(), 0L)) text
}

# One word, so that a value which begins with a dash is not taken for an option. Nothing for NULL.
option <- function(name, value) {
  if (!is.null(value) && !nzchar(paste(value, collapse = ""))) {
    fail(in_our_words(paste0("--", name)), " is empty. Give a value, or NULL.") # The next word would be taken for it.
  }
  if (!is.null(value)) paste0("--", name, "=", paste(value, collapse = ","))
}

time_option <- function(name, value) {
  if (inherits(value, "difftime")) {
    value <- as.numeric(value, units = "secs")
  }
  if (is_number(value) && value >= 0) {
    value <- sprintf("%.6fs", value)
  } else if (!is.null(value) && !is_string(value)) {
    fail("`", name, "` must be a number of seconds that is not negative, a difftime, or text such as \"5m\".")
  }
  option(name, value)
}

gpu_option <- function(gpus) {
  if (is.null(gpus)) {
    return(NULL)
  }
  if (!(is.numeric(gpus) || is.character(gpus)) || length(gpus) == 0 || anyNA(gpus)) {
    fail("`gpus` must be indices, which count from 0, or UUIDs. gs_devices() lists them.")
  }
  option("gpu", gpus)
}

# It stays right after setwd(), and never begins with a dash. Links are kept, as CudaMon's files are found by name.
absolute_path <- function(path) {
  path <- path.expand(path)
  ifelse(startsWith(path, "/"), path, paste0(getwd(), "/", path))
}
