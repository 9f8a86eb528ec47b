# The fake GPU is nearly idle, so whatever R does keeps it waiting.

# Runs a script, and gives what it prints. In it, `seen(name)` says whether the recording has a line of that function.
run_on_idle_gpu <- function(code) {
  local_gpus(idle_gpu)
  ended <- run_r(c(
    "gpu <- list(utilization = 3, processes = list(list(pid = Sys.getpid(), memory_mib = 2048)))",
    "jsonlite::write_json(list(gpus = list(gpu)), Sys.getenv('GPUSCOPE_FAKE_SCENARIO'), auto_unbox = TRUE)",
    "seen <- function(name) name %in% gs_hotspots(gpuscope:::session$recorders[[1]])[['function']]",
    "show <- function(rows, name) cat(unlist(rows[match(name, rows[['function']]), c('file', 'line', 'code')]), '\\n')",
    code
  ))
  testthat::expect_identical(ended$status, 0L, info = ended$output)
  ended$output
}

slow_function <- c("slow <- function() {", "  x <- 0", "  for (i in 1:5e6) x <- x + sin(i)", "}")

test_that("a sourced file gets its lines, in the run, in its step and when it is printed", {
  file <- withr::local_tempfile(fileext = ".R", lines = slow_function)
  output <- run_on_idle_gpu(c(
    sprintf("source(%s, keep.source = TRUE)", deparse(file)),
    "run <- gs_record(while (!seen('slow')) gs_step('work', slow()))",
    "show(gs_hotspots(run, 'work'), 'slow')", "run", "summary(run)"
  ))
  expect_match(output, paste(file, "3 for (i in 1:5e6) x <- x + sin(i)"), fixed = TRUE)
  place <- paste0(basename(file), ":3")
  expect_match(output, paste0("Lines .*", place, " .*(The GPU was idle for|Where) [^\n]*", place))
})

test_that("typed code gets names for the time of the recording, also if it comes after the start", {
  output <- run_on_idle_gpu(c(
    "options(keep.source = TRUE)", "gs_start()", slow_function, "while (!seen('slow')) slow()",
    "show(gs_hotspots(gs_stop()), 'slow')", "cat('name:', nchar(utils::getSrcFilename(slow)))"
  ))
  expect_match(output, "^Input [0-9] 3 for .*name: 0")
})

test_that("without source the user's functions are named, and no promise is forced", {
  output <- run_on_idle_gpu(c(
    "delayedAssign('lazy', stop('forced'))", "makeActiveBinding('active', function() stop('read'), globalenv())",
    "run <- gs_record({", slow_function, "while (!seen('slow')) slow() })", "show(gs_hotspots(run), 'slow')"
  ))
  expect_identical(output, "NA NA NA \n")
})

test_that("elapsed time names a sleep, and does not cut it short", {
  output <- run_on_idle_gpu(c(
    "nap <- function() stopifnot(system.time(Sys.sleep(1), FALSE)[['elapsed']] > 0.99)",
    "run <- gs_record(while (!seen('nap')) nap(), stacks = 'elapsed')",
    "cat(with(gs_hotspots(run), state[`function` == 'nap']))"
  ))
  expect_identical(output, "sleeping")
})

test_that("the user's own profile is left alone, and ours ends with the recording", {
  local_gpus(idle_gpu)
  withr::defer(utils::Rprof(NULL))
  expect_true(gs_record(is_profiling())$value)
  expect_false(is_profiling())
  expect_false(gs_record(is_profiling(), stacks = "none")$value)

  file <- withr::local_tempfile()
  gs_record(utils::Rprof(file))
  expect_true(is_profiling())
  expect_message(run <- gs_record(NULL), "already in use")
  expect_true(normalizePath(file) %in% Sys.readlink(list.files("/proc/self/fd", full.names = TRUE)))
  expect_length(list.files(tempdir(), "^code-"), 0)

  expect_identical(gs_hotspots(run)$line, integer())
  expect_refusal(gs_hotspots(run, "other"), "no step \"other\"")
  expect_refusal(gs_start(stacks = TRUE), "must be one of")
})

test_that("the recorder gets R's memory from R", {
  local_gpus(idle_gpu)
  recorder <- gs_start()
  expect_identical(Sys.readlink(sprintf("/proc/%d/fd/3", recorder$process_id)), sprintf("/proc/%d/mem", Sys.getpid()))
})
