# What the plot shows, as `gpuscope export --format figure` gives it. docs/reference/export.md has its keys.

#' The plotted readings in long form
#'
#' What [plot()][plot.gpuscope_recording] draws, for plots of your own. Values are in the `unit` of their panel, such as
#' GiB or cores.
#'
#' @inheritParams gs_samples
#' @param panels Any of `"utilization"`, `"memory"`, `"temperature"` and `"power"`, which together are `"gpu"`; of
#'   `"cpu"`, `"host_memory"`, `"disk"` and `"network"`, which are `"host"`; and of the GPU's [metrics][gs_glossary],
#'   such as `"tensor_active_percent"`. By default those of the first eight that have readings.
#' @return A data frame with a row for each known reading: `time`, `seconds`, `step`, `panel`, `series`, `source`
#'   (`"gpus"`, `"job"` or `"host"`), `host`, `gpu_index`, `metric`, `value`, `unit` and `segment`. A new `segment`
#'   begins with each curve and after each gap: use it as the `group` of a line, so that gaps stay gaps.
#' @examplesIf gs_available()
#' power <- gs_series("demo:analysis", "power")
#' ggplot2::ggplot(power, ggplot2::aes(value, step)) +
#'   ggplot2::geom_boxplot()
#' @export
gs_series <- function(x, panels = NULL, gpus = NULL) {
  x <- as_recording(x)
  series <- figure_series(read_figure(x, panels, gpus, "--every-reading"))
  series$time <- as_time(x$report$start_time %||% NA) + series$seconds
  series$step <- rep(NA_character_, nrow(series))
  for (table in unique(series$source)) {
    samples <- gs_samples(x, table, "all")
    samples <- samples[order(samples$seconds), ]
    own <- series$source == table
    series$step[own] <- samples$step[findInterval(series$seconds[own] + 1e-6, samples$seconds)] # CSV has microseconds.
  }
  series[c(
    "time", "seconds", "step", "panel", "series", "source", "host", "gpu_index", "metric", "value", "unit", "segment"
  )]
}

read_figure <- function(recording, panels, gpus, more = NULL) {
  if (!is.null(panels) && (!is.character(panels) || length(panels) == 0 || anyNA(panels))) {
    fail("`panels` must be names such as \"utilization\", \"gpu\" or \"host\".")
  }
  options <- c("--format=figure", option("panels", panels), gpu_option(gpus), more)
  as_document(run_gpuscope(c("export", options, input_args(recording)), env = recording$env))
}

# A row for each point.
figure_series <- function(figure) {
  curves <- children_of(figure$panels, "curves")
  each <- records_frame(curves, c(
    panel = "parent.id", series = "label", source = "table", "host", "gpu_index", "gpu_label", "metric", "parent.unit",
    "style", "is_rate", "parent.has_key"
  ))
  points <- function(key) as.numeric(unlist(lapply(curves, `[[`, key)))
  curve <- rep(seq_along(curves), lengths(lapply(curves, `[[`, "seconds")))
  series <- list2DF(lapply(each, `[`, curve))
  series$panel <- factor(series$panel, unique(each$panel))
  series$seconds <- points("seconds")
  series$value <- points("values")
  series$segment <- cumsum(diff(c(0, curve)) != 0 | diff(c(0, points("segments"))) != 0)
  series
}
