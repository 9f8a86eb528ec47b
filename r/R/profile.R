# R's own stacks. Rprof() appends them to a file that the recorder follows, and the time at which a line arrives there
# is its time. Before them, the same file gets what the recorder must know of the user's code. docs/reference/json.md
# has the format.

# NULL if R's stacks are not to be sampled. Before version 4.4, R holds its samples back, so their times are unknown.
new_profile <- function(event, pid) {
  if (event == "none" || !isTRUE(pid == Sys.getpid()) || getRversion() < "4.4" || !capabilities("Rprof")) {
    return(NULL)
  }
  if (is_profiling()) {
    if (!any(vapply(session$recorders, function(recorder) is_sampling(recorder$profile), NA))) {
      message("Rprof() is already in use, so this recording will not have R's lines. Rprof(NULL) stops it.")
    }
    return(NULL)
  }
  file <- tempfile("code-", normalizePath(tempdir(check = TRUE)))
  if (file.create(file, showWarnings = FALSE)) {
    list2env(list(file = file, event = event, state = "new", told = character(), sources = list()), parent = emptyenv())
  }
}

# R has no function that says so. But only while it profiles does a built-in function show in a traceback.
is_profiling <- function() {
  calls <- NULL
  withCallingHandlers(eval(quote(sqrt(-1))), warning = function(warning) {
    calls <<- .traceback(0)
    invokeRestart("muffleWarning")
  })
  "sqrt(-1)" %in% unlist(calls)
}

# FALSE once the user has called Rprof(), which closes our file.
is_sampling <- function(profile) {
  open_files <- function() Sys.readlink(list.files("/proc/self/fd", full.names = TRUE))
  identical(profile$state, "started") && any(c(profile$file, paste(profile$file, "(deleted)")) %in% open_files())
}

# Starts sampling, or tells the recorder of code that is new since then. `block` is the code of gs_record().
update_profile <- function(profile, block = NULL) {
  if (is.null(profile) || profile$state == "ended") {
    return()
  }
  news <- describe_code(profile, block)
  if (profile$state == "new" || (length(news) > 0 && is_sampling(profile))) {
    utils::Rprof(NULL) # A sample must not land in the middle of our lines.
    append_line(profile$file, charToRaw(paste0(c(news, paste0("#Event\t", profile$event)), "\n", collapse = "")))
    profile$state <- "started"
    try(silent = TRUE, utils::Rprof(
      profile$file,
      append = TRUE, line.profiling = TRUE, numfiles = 2000L, bufsize = 400000L, event = profile$event
    ))
  }
}

end_profile <- function(profile) {
  if (is.null(profile) || profile$state == "ended") {
    return()
  }
  if (is_sampling(profile)) {
    suppressWarnings(utils::Rprof(NULL)) # It warns if there were more files than it had room for.
  }
  profile$state <- "ended"
  for (source in profile$sources) {
    assign("filename", source$filename, source$srcfile)
  }
}

# The lines for the recorder that it has not had yet: the user's functions, and their source where R has kept it.
describe_code <- function(profile, block) {
  functions <- global_functions()
  srcfiles <- c(lapply(functions, function(each) attr(attr(each, "srcref"), "srcfile")), attr(block, "srcfile"))
  without_source <- names(Filter(function(each) is.null(attr(each, "srcref")), functions))
  own <- setdiff(c(without_source, defined_in(block)), profile$told)
  profile$told <- c(profile$told, own)
  c(sprintf("#Function\t%s", own), unlist(lapply(srcfiles, describe_source, profile), use.names = FALSE))
}

# Looking at a promise or an active binding would run its code.
global_functions <- function() {
  plain <- !rlang::env_binding_are_lazy(globalenv()) & !rlang::env_binding_are_active(globalenv())
  is_users <- function(value) typeof(value) == "closure" && !isNamespace(topenv(environment(value)))
  Filter(is_users, mget(as.character(names(which(plain))), globalenv()))
}

# The names in the statements of the form `name <- function(...)`.
defined_in <- function(block) {
  statements <- if (rlang::is_call(block, "{")) as.list(block)[-1]
  defines <- function(each) {
    rlang::is_call(each, c("<-", "=")) && is.name(each[[2]]) && rlang::is_call(each[[3]], "function")
  }
  vapply(Filter(defines, statements), function(each) as.character(each[[2]]), "")
}

# Rprof() knows a source only by its file name, and all that was typed at the console has the same one. So until the end
# of the recording, each source that is no file gets a name of its own.
describe_source <- function(srcfile, profile) {
  is_known <- function(source) identical(source$srcfile, srcfile)
  if (!is.environment(srcfile) || !is.character(srcfile$lines) || any(vapply(profile$sources, is_known, NA))) {
    return(NULL)
  }
  profile$sources <- c(profile$sources, list(list(srcfile = srcfile, filename = srcfile$filename)))
  name <- path.expand(srcfile$filename)
  if (!isTRUE(srcfile$isFile)) {
    profile$inputs <- (profile$inputs %||% 0) + 1
    srcfile$filename <- name <- paste("Input", profile$inputs)
  } else if (!startsWith(name, "/")) {
    name <- file.path(srcfile$wd, name)
  }
  text <- gsub("\r?\n", "\r", paste(srcfile$lines, collapse = "\n"), useBytes = TRUE)
  paste("#R", srcfile$filename, name, text, sep = "\t")
}
