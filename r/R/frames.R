# The program's JSON and CSV as data frames. A column's type never depends on its values, or on whether it has any.

# The program lists the types by column name. NA stands for numbers, and for a column that it does not list.
column_type <- function(columns) {
  session$column_types <- session$column_types %||%
    unlist(as_document(run_gpuscope(c("metrics", "--column-types")))$column_types)
  modes <- c(text = "character", time = "character", integer = "integer", boolean = "logical")
  unname(modes[session$column_types[columns]])
}

as_column <- function(values, name) {
  type <- column_type(name)
  if (is.na(type)) {
    type <- if (is.character(values) || (is.logical(values) && !all(is.na(values)))) typeof(values) else "double"
  }
  values <- as.vector(values, type)
  if (name == "time") as_time(values) else values
}

as_time <- function(text) {
  as.POSIXct(as.character(text), format = "%Y-%m-%dT%H:%M:%OS", tz = "UTC")
}

as_frame <- function(columns) {
  structure(list2DF(Map(as_column, columns, names(columns))), class = c("gpuscope_frame", "data.frame"))
}

# The value at a path such as "job.metrics.cpu_percent.mean", or NA.
value_at <- function(record, path) {
  for (key in strsplit(path, ".", fixed = TRUE)[[1]]) {
    record <- record[[key]]
  }
  record %||% NA
}

# A row for each record, and a column for each path. It is called as the path's name says, or else as its last key.
records_frame <- function(records, paths) {
  given <- names(paths) %||% character(length(paths))
  names(paths) <- ifelse(nzchar(given), given, sub(".*[.]", "", paths))
  as_frame(lapply(paths, function(path) unlist(lapply(records, value_at, path), use.names = FALSE)))
}

# The records under `key` of all the parents, each with its own as `parent`.
children_of <- function(parents, key) {
  with_parent <- function(parent) lapply(parent[[key]], function(child) c(child, list(parent = parent)))
  unlist(lapply(parents, with_parent), recursive = FALSE, use.names = FALSE)
}

# CSV and not JSON, which R parses many times as slowly.
csv_frame <- function(path) {
  types <- column_type(strsplit(readLines(path, n = 1), ",", fixed = TRUE)[[1]])
  types[is.na(types)] <- "double"
  frame <- utils::read.csv(path, colClasses = types, na.strings = "", encoding = "UTF-8", check.names = FALSE)
  as_frame(lapply(frame, function(column) if (is.character(column)) without_guard(column) else column))
}

# The export puts an apostrophe before text that a spreadsheet would run.
without_guard <- function(text) {
  guarded <- grep("^ *'[=+@-]", text, perl = TRUE)
  text[guarded] <- sub("'", "", text[guarded], fixed = TRUE)
  text
}

rows_where <- function(frame, keep) {
  frame <- frame[keep, , drop = FALSE]
  rownames(frame) <- NULL
  frame
}
