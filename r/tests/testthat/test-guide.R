# The guide is not part of this package, so it is read from the manual that is installed with the program.
guide_blocks <- function() {
  guide <- file.path(dirname(gs_binary()), "../share/doc/gpuscope/docs/guides/r.md")
  text <- paste(readLines(guide, encoding = "UTF-8"), collapse = "\n")
  blocks <- regmatches(text, gregexpr("(?s)(?<=```r\n).*?(?=\n```)", text, perl = TRUE))[[1]]
  strsplit(grep("install_", blocks, value = TRUE, invert = TRUE), "\n")
}

test_that("the guide's examples run, and print what follows their #>", {
  local_gpus(busy_gpu())
  withr::local_dir(withr::local_tempdir())
  workspace <- list2env(list(read_counts = function() 1:3, run_pca = identity), parent = globalenv())
  for (block in guide_blocks()) {
    printed <- utils::capture.output(source(exprs = parse(text = block), local = workspace, print.eval = TRUE))
    shown <- grep("^#>", block, value = TRUE)
    if (length(shown) > 0) expect_identical(paste("#>", printed), shown)
  }
  expect_true(file.exists("figure.pdf"))
})
