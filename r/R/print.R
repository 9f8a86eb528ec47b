# How the package's data frames print. Only the text has units: the values stay numbers.

#' @export
print.gpuscope_frame <- function(x, ...) {
  print(readable(x), ...)
  invisible(x)
}

# Jupyter shows a data frame through this generic, and not through print().
#' @exportS3Method repr::repr_html
repr_html.gpuscope_frame <- function(obj, ...) {
  NextMethod(object = obj, obj = readable(obj)) # Without `object`, R would take `obj` for its abbreviation.
}

readable <- function(frame) {
  shown <- as.data.frame(frame)
  # In a table of statistics or of compared figures, each row names what its numbers measure.
  measures <- shown[["metric"]] %||% shown[["figure"]]
  for (name in names(Filter(is.numeric, shown))) {
    by_row <- is.character(measures) && name %in% c("mean", "min", "max", "before", "after")
    shown[[name]] <- with_byte_units(shown[[name]], if (by_row) measures else name)
  }
  shown
}

# `measures` names what the values are, such as "memory_bytes": all together, or each one.
with_byte_units <- function(values, measures) {
  is_bytes <- grepl("_bytes(_per_second)?$", measures) & is.finite(values)
  if (!any(is_bytes)) {
    return(values)
  }
  power <- findInterval(abs(values), 999.5 * 1024^(0:3))
  unit <- paste0(c("B", "KiB", "MiB", "GiB", "TiB")[power + 1], ifelse(endsWith(measures, "_per_second"), "/s", ""))
  ifelse(is_bytes, paste(signif(values / 1024^power, 3), unit), trimws(formatC(values, digits = 4, format = "fg")))
}
