# A user who has no gpuscope yet.
local_new_user <- function(frame = parent.frame()) {
  home <- normalizePath(withr::local_tempdir(.local_envir = frame))
  path <- strsplit(Sys.getenv("PATH"), ":", fixed = TRUE)[[1]]
  withr::local_envvar(
    R_USER_DATA_DIR = file.path(home, "data"), R_USER_CONFIG_DIR = file.path(home, "config"), GPUSCOPE_BIN = NA,
    PATH = paste(path[!file.exists(file.path(path, "gpuscope"))], collapse = ":"),
    .local_envir = frame
  )
  withr::local_options(gpuscope.bin = NULL, .local_envir = frame)
  home
}

tarball_of <- function(folder) {
  tarball <- tempfile(fileext = ".tar")
  processx::run("tar", c("-cf", tarball, "-C", dirname(folder), basename(folder)))
  tarball
}

test_that("the option comes first, then the variable, then PATH", {
  home <- local_new_user()
  expect_refusal(gs_binary(), "install_gpuscope")
  expect_false(gs_available())
  program_in <- function(folder) local_script("true", file.path(home, folder, "bin", "gpuscope"))
  withr::local_path(dirname(program_in("path")), "suffix")
  expect_identical(gs_binary(), program_in("path"))
  withr::local_envvar(GPUSCOPE_BIN = program_in("variable"))
  expect_identical(gs_binary(), program_in("variable"))
  program <- program_in("option")
  withr::local_options(gpuscope.bin = file.path(home, "option"))
  expect_identical(gs_binary(), program)
  expect_refusal(gs_devices(), "output that this package cannot read")
  withr::local_options(gpuscope.bin = home)
  expect_refusal(gs_binary(), "The option gpuscope.bin")
})

test_that("a tarball is installed and found, and a bad one leaves it as it was", {
  needs_program()
  tarball <- tarball_of(dirname(dirname(gs_binary())))
  withr::defer(unlink(tarball))
  home <- local_new_user()
  expect_message(binary <- install_gpuscope(tarball), "Installed gpuscope")
  expect_true(startsWith(binary, home))
  expect_identical(gs_binary(), binary)

  local_script("echo 'wrong processor'; exit 1", file.path(home, "other", "bin", "gpuscope"))
  expect_refusal(install_gpuscope(tarball_of(file.path(home, "other"))), "does not run.*wrong processor")
  expect_refusal(install_gpuscope(tarball_of(file.path(home, "config"))), "has no bin/gpuscope")
  expect_refusal(install_gpuscope(withr::local_tempfile(lines = "text")), "cannot be unpacked")
  expect_refusal(install_gpuscope("absent.tar.gz"), "no file")
  expect_refusal(install_gpuscope(paste0("file://", home, "/absent.tar.gz")), "cannot be downloaded")
  expect_identical(gs_read("demo:starved")$report$verdict, "host-cpu")
  expect_length(list.files(dirname(dirname(binary)), "^[.]install", all.files = TRUE), 0)
})

test_that("a tarball's URL is installed into a folder of the user's choice, beside what is there", {
  home <- local_new_user()
  local_script("echo gpuscope 1", file.path(home, "release", "bin", "gpuscope"))
  neighbour <- local_script("true", file.path(home, "my tools", "bin", "other"))
  url <- paste0("file://", tarball_of(file.path(home, "release")))
  install_gpuscope(url, folder = file.path(home, "my tools"), quiet = TRUE)
  expect_identical(gs_binary(), file.path(home, "my tools", "bin", "gpuscope"))
  expect_true(file.exists(neighbour))
})

test_that("a repository is cloned at a ref, and built by its ./dev", {
  skip_if_not(nzchar(Sys.which("git")), "git is not installed")
  home <- local_new_user()
  repository <- file.path(home, "source")
  git <- function(...) processx::run("git", c("-c", "user.name=test", "-c", "user.email=", ...), wd = repository)
  commit <- function(dev) {
    local_script(dev, file.path(repository, "dev"))
    git("init")
    git("add", "--all")
    git("commit", "--no-gpg-sign", "--message=Change")
  }
  local_script("echo gpuscope 1", file.path(repository, "program"))
  commit("[ $1 = install ] && install -D program \"$2/bin/gpuscope\"")
  git("branch", "good")
  commit("echo 'no compiler' >&2; exit 1")

  url <- paste0("file://", repository)
  expect_refusal(install_gpuscope(url, quiet = TRUE), "The build failed.*no compiler")
  expect_refusal(install_gpuscope(url, ref = "absent"), "no branch, tag or commit")
  expect_refusal(install_gpuscope(file.path(home, "absent")), "cannot be cloned")
  expect_false(gs_available())
  install_gpuscope(url, ref = "good", quiet = TRUE)
  expect_identical(run_gpuscope("--version"), "gpuscope 1\n")
})

test_that("the package has the program's version", {
  needs_program()
  expect_identical(trimws(run_gpuscope("--version")), paste("gpuscope", utils::packageVersion("gpuscope")))
})
