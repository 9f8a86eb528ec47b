#' The GPUs of this machine, now
#'
#' `gs_devices()` gives what does not change: model, memory, compute capability, limits and links.
#' `gs_current_metrics()` takes one reading of each GPU, and `gs_current_processes()` lists who is on them.
#' Without a working driver each is an error that names the cause; [gs_doctor()] says more.
#'
#' @param gpus Only these GPUs: indices as in `nvidia-smi`, which count from 0, or UUIDs. `NULL` is all.
#' @param counters Whether to wait half a second for what needs two readings: SM activity, traffic and CPU use.
#' @return A data frame with a row for each GPU, or for each process on each GPU. [gs_glossary()] explains the metrics.
#'   A GPU's `status` is `"ok"`, `"lost"`, `"stale"` or `"asleep"`, and `notices` says what is wrong with it. A
#'   process's `type` is `"C"` for compute, `"G"` for graphics, or `"C+G"`.
#' @examplesIf gs_available(gpu = TRUE)
#' gs_devices()[c("gpu_index", "name", "memory_total_bytes", "compute_capability")]
#' gs_current_metrics()[c("gpu_index", "utilization_percent", "memory_used_bytes", "power_watts")]
#' gs_current_processes()[c("gpu_index", "pid", "name", "memory_bytes")]
#' @export
gs_devices <- function(gpus = NULL) {
  info <- run_for_json(c("info", gpu_option(gpus)))
  is_nested <- function(key) any(vapply(info$gpus, function(gpu) is.list(gpu[[key]]), NA))
  keys <- setdiff(unlist(lapply(info$gpus, names)), c(gpu_identity, "max_block_size", "max_grid_size"))
  records_frame(info$gpus, c(gpu_identity, Filter(Negate(is_nested), keys)))
}

gpu_identity <- c(gpu_index = "index", "uuid", "name", "status")

#' @rdname gs_devices
#' @export
gs_current_metrics <- function(gpus = NULL, counters = TRUE) {
  found <- lapply(snapshot_gpus(gpus, counters), function(gpu) {
    gpu$notices <- joined(lapply(gpu$notices, `[[`, "text"), " ")
    gpu$clock_reasons <- joined(gpu$clock_reasons, ", ")
    gpu
  })
  metrics <- unique(unlist(lapply(found, function(gpu) names(gpu$metrics))))
  records_frame(found, c("parent.time", gpu_identity, sprintf("metrics.%s", metrics), "clock_reasons", "notices"))
}

#' @rdname gs_devices
#' @export
gs_current_processes <- function(gpus = NULL, counters = TRUE) {
  found <- snapshot_gpus(gpus, counters)
  for (gpu in found) {
    if (!is.null(gpu$unknown$processes)) {
      warn("The processes of GPU ", gpu$index, " are not all known: ", gsub("_", " ", gpu$unknown$processes), ".")
    }
  }
  records_frame(children_of(found, "processes"), c(
    "parent.parent.time", gpu_index = "parent.index", "parent.uuid", "slice", "pid", "name", "user", "type",
    "memory_bytes", "utilization_percent", "cpu_percent", "host_memory_bytes", "read_bytes_per_second",
    "write_bytes_per_second", "elapsed_seconds", "visible", "slurm_job", "container", "command", "rank",
    "container_name", "pod", "namespace", "jupyterhub_user"
  ))
}

snapshot_gpus <- function(gpus, counters) {
  check_flag(counters)
  children_of(list(run_for_json(c("snapshot", gpu_option(gpus), if (counters) "--counters"))), "gpus")
}

joined <- function(texts, separator) {
  if (length(texts) > 0) paste(texts, collapse = separator) else NA
}

#' Not seeing a GPU?
#'
#' Checks the hardware, the driver, the permissions and `CUDA_VISIBLE_DEVICES` as R sees them, and prints a remedy for
#' each fault.
#'
#' @return Invisibly, a data frame with a row for each check: `id`, `title`, `status`, `detail` and `remedy`.
#' @examplesIf gs_available()
#' checks <- gs_doctor()
#' checks[checks$status == "failed", ]
#' @export
gs_doctor <- function() {
  writeLines(run_gpuscope("doctor", statuses = 0:1), sep = "")
  checks <- run_for_json("doctor", statuses = 0:1)$checks
  invisible(records_frame(checks, c("id", "title", "status", "detail", "remedy")))
}

#' What each metric means
#'
#' @return A data frame with the columns `of` (a GPU, a process, the host and so on), `metric` and `meaning`.
#' @examplesIf gs_available()
#' subset(gs_glossary(), metric == "sm_active_percent")
#' @export
gs_glossary <- function() {
  lines <- strsplit(run_gpuscope("metrics"), "\n", fixed = TRUE)[[1]]
  is_heading <- startsWith(lines, "## ")
  heading <- c(NA, substring(lines[is_heading], 4))[cumsum(is_heading) + 1]
  is_row <- startsWith(lines, "| `")
  row <- "^\\| `([^`]+)` \\| (.*) \\|$"
  data.frame(of = heading[is_row], metric = sub(row, "\\1", lines[is_row]), meaning = sub(row, "\\2", lines[is_row]))
}
