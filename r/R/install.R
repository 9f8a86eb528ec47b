#' Install the gpuscope program
#'
#' Installs the program for this user, from a release's tarball or from its source. The package finds it from then on,
#' also in later sessions. If anything fails, an earlier installation stays as it was.
#'
#' Building from source needs `git`, and one of `micromamba`, `mamba` and `conda`, on R's `PATH`. It downloads a
#' compiler from conda-forge, and takes ten minutes or more. A tarball needs nothing.
#'
#' @param source The path or URL of a tarball, `gpuscope-VERSION-linux-ARCH.tar.gz`, or of a git repository.
#' @param ref For a repository, the branch, tag or commit.
#' @param folder Where `bin`, `lib` and `share` go. Other files in it are left alone.
#' @param quiet Whether to hide the progress.
#' @return The program's path, invisibly.
#' @seealso [gs_binary()], for a program that is installed already.
#' @examples
#' \dontrun{
#' install_gpuscope("gpuscope-0.1.0-linux-x86_64.tar.gz")
#' install_gpuscope("~/src/gpuscope", ref = "main", folder = "~/.local")
#' }
#' @export
install_gpuscope <- function(source, ref = NULL, folder = tools::R_user_dir("gpuscope"), quiet = FALSE) {
  if (missing(source) || !is_string(source)) {
    fail("`source` must be the path or URL of gpuscope-VERSION-linux-ARCH.tar.gz, or of gpuscope's git repository.")
  }
  if (!is.null(ref)) check_string(ref)
  check_string(folder)
  check_flag(quiet)
  if (Sys.info()[["sysname"]] != "Linux") {
    fail("gpuscope runs only on Linux, including WSL2.")
  }
  folder <- absolute_path(folder)
  # Inside the folder, so that moving a file into place is a rename, which a running recorder survives.
  work <- tempfile(".install-", folder)
  if (!dir.create(work, showWarnings = FALSE, recursive = TRUE)) {
    fail(quoted(folder), " cannot be written to. Give another `folder`.")
  }
  on.exit(unlink(work, recursive = TRUE, force = TRUE))
  is_tarball <- grepl("[.](tar([.][a-z0-9]+)?|tgz)([?].*)?$", source) || utils::file_test("-f", source)
  if (is_tarball && !is.null(ref)) {
    fail("`ref` is for a git repository, and ", quoted(source), " is a tarball. Leave it out.")
  }
  product <- if (is_tarball) unpack_tarball(source, work, quiet) else build_from_git(source, ref, work, quiet)
  version <- run_tool(binary_in(product), "--version", "The program does not run on this machine.")
  move_files(product, folder)
  remember_folder(folder)
  binary <- normalizePath(binary_in(folder))
  if (!quiet) {
    message("Installed ", trimws(version), " as ", binary, ".")
  }
  if (!identical(tryCatch(gs_binary(), gpuscope_error = function(error) NULL), binary)) {
    warn("R will use another gpuscope: see ?gs_binary. To use this one: options(gpuscope.bin = ", quoted(binary), ")")
  }
  invisible(binary)
}

# Gives what it printed.
run_tool <- function(program, args, failure, wd = NULL, echo = FALSE) {
  if (!nzchar(Sys.which(program))) {
    fail(failure, " ", basename(program), " is not on R's PATH. Install it, or add its folder with Sys.setenv().")
  }
  result <- starting(basename(program), processx::run(
    program, args,
    wd = wd, echo = echo, error_on_status = FALSE, stderr_to_stdout = TRUE
  ))
  if (result$status != 0) {
    fail(paste(c(failure, utils::tail(strsplit(result$stdout, "\n", fixed = TRUE)[[1]], 15)), collapse = "\n"))
  }
  result$stdout
}

unpack_tarball <- function(source, work, quiet) {
  tarball <- absolute_path(source)
  if (grepl("^[a-z]+://", source)) {
    tarball <- file.path(work, "download")
    refuse <- function(problem) fail(quoted(source), " cannot be downloaded: ", conditionMessage(problem))
    outcome <- tryCatch(utils::download.file(source, tarball, quiet = quiet, mode = "wb"), condition = identity)
    if (inherits(outcome, "condition")) refuse(outcome)
  } else if (!file.exists(tarball)) {
    fail("There is no file ", quoted(tarball), ". To build it, run `./dev package` in a clone of gpuscope.")
  }
  run_tool("tar", c("-xf", tarball, "--no-same-owner"), paste(quoted(source), "cannot be unpacked."), wd = work)
  product <- Filter(function(top) is_program(binary_in(top)), list.dirs(work, recursive = FALSE))
  if (length(product) != 1) {
    fail(quoted(source), " has no bin/gpuscope in its top folder. Give gpuscope-VERSION-linux-ARCH.tar.gz.")
  }
  product
}

build_from_git <- function(source, ref, work, quiet) {
  # Not in `work`: a build takes gigabytes, and home folders on clusters are small.
  clone <- tempfile("gpuscope-source-", tempdir(check = TRUE))
  on.exit(unlink(clone, recursive = TRUE, force = TRUE))
  run_tool("git", c("clone", "--quiet", "--", path.expand(source), clone), paste(quoted(source), "cannot be cloned."))
  if (!is.null(ref)) {
    failure <- paste0("The repository has no branch, tag or commit ", quoted(ref), ".")
    if (startsWith(ref, "-")) fail(failure)
    run_tool("git", c("checkout", "--quiet", ref, "--"), failure, wd = clone)
  }
  if (!is_program(file.path(clone, "dev"))) {
    fail(quoted(source), " is not the repository of gpuscope: it has no ./dev.")
  }
  if (!quiet) {
    message("Building gpuscope, which takes ten minutes or more.")
  }
  product <- file.path(work, "product")
  run_tool(file.path(clone, "dev"), c("install", product), "The build failed.", wd = clone, echo = !quiet)
  if (!is_program(binary_in(product))) {
    fail("The build did not produce bin/gpuscope. Check that ", quoted(source), " is the repository of gpuscope.")
  }
  product
}

move_files <- function(from, to) {
  files <- list.files(from, recursive = TRUE, all.files = TRUE)
  files <- files[grepl("/", files, fixed = TRUE)]
  for (file in files[order(startsWith(files, "bin/"))]) { # The program last, after what it needs.
    target <- file.path(to, file)
    dir.create(dirname(target), showWarnings = FALSE, recursive = TRUE)
    if (!suppressWarnings(file.rename(file.path(from, file), target))) {
      fail(quoted(target), " cannot be written. Give another `folder`.")
    }
  }
}

folder_note <- function() {
  file.path(tools::R_user_dir("gpuscope", "config"), "installed-in")
}

remember_folder <- function(folder) {
  dir.create(dirname(folder_note()), showWarnings = FALSE, recursive = TRUE)
  # Without the note the program is not found, and the caller says what to do about that.
  try(suppressWarnings(writeLines(folder, folder_note())), silent = TRUE)
}

installed_folder <- function() {
  noted <- if (file.access(folder_note(), 4) == 0) readLines(folder_note(), n = 1, warn = FALSE)
  c(noted, tools::R_user_dir("gpuscope"))
}
