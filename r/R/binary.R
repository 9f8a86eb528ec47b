#' Find the gpuscope program
#'
#' The first of these is used:
#'
#' 1. the option `gpuscope.bin`, as in `options(gpuscope.bin = "~/.local/bin/gpuscope")`;
#' 2. the environment variable `GPUSCOPE_BIN`;
#' 3. `gpuscope` on the `PATH`, which in RStudio often differs from the shell's;
#' 4. the one that [install_gpuscope()] installed.
#'
#' The first two may also name the folder that holds `bin/gpuscope`.
#'
#' @param gpu Whether a working GPU is needed too.
#' @return `gs_binary()` gives the program's path, or an error that says what to do. `gs_available()` gives `TRUE` or
#'   `FALSE`.
#' @examples
#' if (gs_available()) gs_binary()
#' gs_available(gpu = TRUE)
#' @export
gs_binary <- function() {
  if (!is.null(getOption("gpuscope.bin"))) {
    return(named_binary(getOption("gpuscope.bin"), "The option gpuscope.bin"))
  }
  if (nzchar(Sys.getenv("GPUSCOPE_BIN"))) {
    return(named_binary(Sys.getenv("GPUSCOPE_BIN"), "The environment variable GPUSCOPE_BIN"))
  }
  on_path <- file.path(strsplit(Sys.getenv("PATH"), ":", fixed = TRUE)[[1]], "gpuscope")
  found <- Find(is_program, c(on_path, binary_in(installed_folder())))
  if (is.null(found)) {
    fail(
      "The gpuscope program is not on R's PATH. Install it with install_gpuscope(), or say where it is with ",
      "options(gpuscope.bin = \"/path/to/gpuscope\")."
    )
  }
  normalizePath(found)
}

#' @rdname gs_binary
#' @export
gs_available <- function(gpu = FALSE) {
  check_flag(gpu)
  tryCatch(
    if (gpu) any(gs_current_metrics(counters = FALSE)$status == "ok") else nzchar(gs_binary()),
    gpuscope_error = function(error) FALSE
  )
}

is_program <- function(path) {
  utils::file_test("-f", path) && utils::file_test("-x", path)
}

binary_in <- function(folder) {
  file.path(folder, "bin", "gpuscope")
}

named_binary <- function(path, source) {
  found <- if (is_string(path)) Find(is_program, c(path, binary_in(path), file.path(path, "gpuscope")))
  if (is.null(found)) {
    fail(source, " is ", quoted(path), ", which is not a program. Give it the path of gpuscope, or remove it.")
  }
  normalizePath(found)
}
