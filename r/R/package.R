#' Record NVIDIA GPU use, and learn why a job is slow
#'
#' The `gpuscope` program samples and analyses in a process of its own. This package starts it, marks steps, and turns
#' what it found into data frames and plots. `vignette("gpuscope")` follows an analysis from start to end.
#'
#' | Task | Functions |
#' |---|---|
#' | Set up | [install_gpuscope()], [gs_binary()], [gs_doctor()] |
#' | Look at the GPUs now | [gs_devices()], [gs_current_metrics()], [gs_current_processes()] |
#' | Record | [gs_record()], [gs_start()], [gs_stop()], [gs_mark()], [gs_step()] |
#' | Read a recording or a log | [gs_read()] |
#' | Learn why it is slow | [summary()][summary.gpuscope_recording], [gs_hotspots()], [gs_findings()], [gs_compare()] |
#' | Get data frames | [gs_samples()], [gs_series()], [gs_steps()], [gs_gpus()], [gs_processes()], [gs_statistics()] |
#' | Plot | [plot()][plot.gpuscope_recording], [autoplot()][autoplot.gpuscope_recording] |
#' | Write files | [gs_save()], [gs_export()], [gs_report()] |
#'
#' A column's name ends in its unit. An unknown reading is `NA`, never 0. GPUs count from 0, as in `nvidia-smi`.
#' Data frames print bytes as KiB, MiB or GiB, but their values are plain numbers of bytes.
#' Errors have the class `gpuscope_error`, and warnings `gpuscope_warning`.
#'
#' @seealso [gpuscope-migration], for those who come from CudaMon or Rcollectl.
#' @keywords internal
"_PACKAGE"

#' Coming from CudaMon or Rcollectl
#'
#' What each of their functions is called here. [gs_read()] opens the files that CudaMon wrote.
#'
#' @section CudaMon:
#' | CudaMon | gpuscope |
#' |---|---|
#' | `cm_start(period, pid, device_index, path_prefix)` | [`gs_start(interval =, pid =, gpus =, file =)`][gs_start] |
#' | `cm_timestamp(sampler, "pca")` | [`gs_mark("pca")`][gs_mark], or [gs_step()] around the code |
#' | `cm_stop(sampler)` | [`run <- gs_stop()`][gs_stop] |
#' | `cm_parser(sampler)` | not needed after `gs_stop()`; for files, [gs_read()] |
#' | `session$device_metrics` | [`gs_samples(run)`][gs_samples] |
#' | `session$compute_processes` | `gs_samples(run, "gpu_processes")` |
#' | `session$events` | `gs_samples(run, "steps")`, or with statistics [gs_steps()] |
#' | `cm_vizdf(session)` | [`gs_series(run)`][gs_series] |
#' | `cm_plot_usage(session, tz, device_index)` | [`plot(run, tz = , gpus = )`][plot.gpuscope_recording] |
#' | its `show_points` and `show_events` | `points` and `steps` |
#'
#' Descendants are always recorded. In place of `include_descendants = FALSE`, select a `pid` from
#' `gs_samples(run, "gpu_processes")` or `gs_samples(run, "processes")`.
#'
#' @section Rcollectl:
#' | Rcollectl | gpuscope |
#' |---|---|
#' | `cl_exists()` | [gs_available()] |
#' | `cl_start()`, `cl_timestamp()`, `cl_stop()` | [gs_start()], [gs_mark()], [gs_stop()] |
#' | `cl_result_path(id)` | `run$files` |
#' | `cl_parse(path)` | `gs_samples(run, "host")`; for your processes alone, `"job"` |
#' | `plot_usage()`, `cl_timestamp_layer()`, `cl_timestamp_label()` | `plot(run)` |
#' | `browse_units()` | [gs_glossary()] |
#'
#' The host is recorded without a GPU too. collectl's own files are not read.
#' @name gpuscope-migration
#' @concept cm_start cm_timestamp cm_stop cm_parser cm_vizdf cm_plot_usage
NULL
