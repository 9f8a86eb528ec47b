#include <algorithm>

#include "base/text.hpp"
#include "health/faults.hpp"
#include "knowledge/rule.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/phrases.hpp"
#include "present/wording/remedies.hpp"
#include "present/wording/template.hpp"

namespace gpuscope::wording {
namespace {

// Sentences that several rows share. A row names them like facts.
// clang-format off
constexpr auto shared_parts = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"memory", "[{gpu}[{?slice}'s MIG slice]]"},
    {"spinning", "[While the GPU was busy, {thread} ran at {cpu_percent}[, as did {other_threads} more]. That used {core_seconds} of CPU time."
                 "[ {driver_percent} of its CPU time was spent in the CUDA driver.][ It waited for the GPU for {blocked_seconds}, in {blocked_count} synchronise calls.]"
                 "[{?cores_are_scarce} The job is short of cores, so its other threads could use this one.]]"},
    {"shares", "[[{?spin}All of them look busy, because a GPU counts as busy while it waits for the others. ]"
               "By [{?by_utilization}utilisation][{?by_sm_activity}SM activity][{?by_power}power above rest][{?by_trace}traced time], their work was: {work}.]"},
    {"rank_doing", "[[{?in_worker}waited for a worker that ][{?computes}computed on the CPU][{?lacks_core}had no free CPU core][{?sleeps}slept][{?on_storage}waited for storage][{?on_network}waited for the network][{?is_blocked}was at this line]]"},
    {"errors", "[{gpu} had an error. {events} ][{?of_another_program}The job went on, so it was another program on that GPU that failed. ][{?lost}{gpu} is lost: the driver cannot read it. ]"
               "[{gpu}: {faults} ][{?has_ecc_errors}{ecc_uncorrected_errors} of those errors came in this time.]"},
    {"after_errors", "[{?spoils_results}Do not trust results from after that. ][{?needs_another_gpu}Run on another GPU. ][{?of_another_program}This job needs no change.][{xid_kind}][{?fault_leads}{faults:remedy}]"},
    {"unseen", "[In {watched_seconds} the job was not seen on any GPU. [{hidden} is \"[{visible_devices}]\", which hides every GPU.]"
               "[{?cpu_only_pytorch}Its PyTorch seems to be a build without CUDA support: `torch.version.cuda` is None for those.]"
               "[{!hidden}{!cpu_only_pytorch}It loaded {framework}, but never started CUDA on a GPU.]]"},
    {"to_see_gpu", "[{?hidden}[{?under_slurm}Ask Slurm for a GPU with `--gpus=1`.][{!under_slurm}Unset {hidden}, or set it to a GPU that you may use.]]"
                   "[{?cpu_only_pytorch}Install a build of PyTorch that has CUDA support, from pytorch.org.]"},
    {"ending", "[{!first}[It exited with status {exit_code}][{!exit_code}It was killed by signal {signal}][{!exit_code}{!signal}[{?complete}It ended][{!complete}The recording breaks off]] after {end_seconds}[, in step \"{step}\"]."
               "[{?exit_code} A shell gives that status when signal {signal} kills its child.][ The first task to fail was {task}.]]"
               "[[{?is_command}The job's process, {first},][{!is_command}The first process to end was {first}[, a worker of {parent}]. It] "
               "[{?error}failed][{!error}[was killed by signal {first_signal}][{!first_signal}[exited with status {first_exit_code}][{!first_exit_code}ended]]][{!error}{!first_signal}{?first_exit_code},] {failed_at}[, in step \"{step}\"][, with this error: {error}].]"},
    {"last_minute", "[[[{!went_together}The first process to end was][{?went_together}The first processes to end, too close together to tell their order, were] {first_to_go}, last seen {last_seen}. ]"
                    "[{?line_seen}It was last seen at this line. ][When {fullest_gpu}[{?slice}'s MIG slice] was fullest in the last minute, its memory was held as follows: {holders}. ]"
                    "[The same happened to {alike}. ][Later, {followers} failed or got a signal too, but only as a consequence.]]"},
    {"had_grown", "[{?was_growing}Its memory had been growing[ by {growth_bytes_per_second}][{?of_inputs}, because each iteration needed more than the last].]"},
    {"stall_title", "The job [{?went_on}stalled for a long time, and then went on][{!went_on}[{?unsure}may have ][{!unsure}{!has_ended}has ]stalled]"},
    {"stall_time", "It [{!went_on}{!has_ended}has ]made no progress for [{?began_earlier}at least ]{stalled_seconds}[{?has_marks}. The stall began {since}][, since {since_unix_seconds}]."},
    {"stall_rerun", "[{?has_ended}The recording has no stacks, so it cannot show the line. Record Python with `gpuscope run`, or run `gpuscope why PID` while the job hangs.]"},
    {"grew", "[On {gpu}, [{!of_tensors}{!of_peak}memory][{?of_tensors}the memory of live tensors][{?of_peak}the peak of live tensors] grew by {growth_bytes_per_second} for {growing_seconds}, and had not levelled off.[ At that rate, the remaining {headroom_bytes} would last {until_full_seconds}.]]"},
    {"growth_line", "[This line adds to `{keeper}` in each iteration.][{?allocates}The memory was allocated under this line[{?may_keep}, but another line may be what keeps it].]"},
    {"keep_less", "[{?sums}Add `loss.item()` to `{keeper}` instead of the tensor `loss`, which keeps its whole autograd graph alive.]"
                  "[{?joins}Copy each new piece to the host and keep it in a list. Join the pieces once after the loop, and not to `{keeper}` in each iteration.]"
                  "[{!sums}{!joins}[{?pytorch}Stop keeping GPU tensors[ in `{keeper}`]. If you need their values, keep `.item()` of a loss, or a CPU copy made with `.detach().cpu()`.][{?cupy}Stop keeping GPU arrays[ in `{keeper}`]. If you need their values, keep CPU copies made with `cupy.asnumpy()`.]"
                  "[{?jax}Stop keeping GPU arrays[ in `{keeper}`]. If you need their values, keep CPU copies made with `jax.device_get()`.][{?tensorflow}Stop keeping GPU tensors[ in `{keeper}`]. If you need their values, keep CPU copies made with `.numpy()`.]"
                  "[{?matlab}Stop keeping gpuArrays. If you need their values, keep CPU copies made with `gather()`.][{?r}Call `gc()` every few iterations, because R's collector does not see GPU memory.]"
                  "[{?cuda}Free each buffer that the loop allocates (`cudaFree`), or allocate it once before the loop.]]"},
    {"trace_tells", "[{?nvidia}With `--trace`, gpuscope can tell a leak from inputs that grow.]"},
    {"expandable_segments", "Set `PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True` before the job starts, so that tensors of any size can reuse cached memory."
                            "[{!nvidia} If your PyTorch is too old to support that, pad the inputs to a few fixed sizes.]"},
    {"smaller_inputs", "Put a limit on the size of a batch: cut long inputs to a maximum length, or put fewer of them in a batch as they get longer."},
    {"no_preallocation", "Set `XLA_PYTHON_CLIENT_PREALLOCATE=false` before the job starts, so that JAX takes only what it needs."},
    {"gap", "[{gpu} showed {used_bytes} in use: {holders}.]"},
});

constexpr auto finding_table = std::to_array<Wording>({
    {"contention", "load", "Another program uses the job's GPU",
     "Other programs had {gpu} for {others_utilization_percent} of the time, and the job had it for {own_utilization_percent}. The busiest of them was {stranger}[ of user {user}]."},
    {"contention", "presence", "Another program is on the job's GPU",
     "For {shared_seconds}, {stranger}[ of user {user}] was on {gpu} too. The driver does not say how much of the load came from each."},

    {"cpu-quota", "", "The job is short of CPU cores",
     "It may use {allowed_cores}[ of the machine's {machine_cores}]. It used {used_cores}, while the GPU waited for {cost_seconds}."
     "[{?stopped} Its quota stopped it in {throttled_percent} of the scheduler's periods.][ {busy_threads} busy threads had to share that.]"},

    {"cpu-spin", "spins", "A CPU core spins while it waits for the GPU[{!cores_are_scarce}, which does not slow the job]", "{spinning}"},
    {"cpu-spin", "may-spin", "A CPU core may be spinning while it waits for the GPU",
     "{spinning} It probably spins in a synchronise call, but a thread that does real work meanwhile looks the same."},
    {"cpu-spin", "polls", "A CPU core spins while it waits for the GPU[{!cores_are_scarce}, which does not slow the job]", "{spinning}",
     "Blocking waits do not help here: the thread asks the GPU in a loop whether it is done, or its launches wait for room in a full queue. Sleep between those queries, or synchronise now and then."},

    {"gpu-error", "program", "A program faulted on the GPU", "{errors}", "[{after_errors}]"},
    {"gpu-error", "error", "The GPU had an error", "{errors}", "[{after_errors}]"},
    {"gpu-error", "fault", "The GPU needs an administrator", "{errors}", "[{after_errors}]"},

    {"gpu-unused", "never", "The job never used a GPU", "{unseen}", "[{to_see_gpu}]"},
    {"gpu-unused", "not-now", "The job did not use a GPU in this time", "{unseen}", "[{to_see_gpu}]"},
    {"gpu-unused", "some", "The job used {used_count} of its {gpu_count} GPUs", "For {watched_seconds}, {used_gpus} worked, while {gpu} did nothing for the job."},
    {"gpu-unused", "held", "The job held a GPU and gave it nothing to do", "It was on {gpu}, where no kernel was seen in {watched_seconds}.",
     "If its work is meant for the GPU, move the data of that work there."},

    {"imbalance", "uneven", "The other GPUs wait for {straggler}",
     "{shares} The others waited for {straggler} for up to {wait_seconds}.[ Nearly as late: {late_ranks}.][{?cards_are_alike} The cards are alike, so it has probably been given more work.]"
     "[ It is another model ({model}, against {other_model}).][ It is throttled by {clock_reasons_mask}.]"
     "[ Its PCIe link is slower ({link_bytes_per_second}, against {other_link_bytes_per_second}).][{?shares_switch} It shares a PCIe switch with another of them.]"
     "[ Another program has {others_percent} of its time.]",
     "[{?cards_are_alike}Give each GPU the same amount of work. ][{!cards_are_alike}If their parts are equal now, split the work like this: {split}. "
     "[{?faster_without}Leaving {straggler} out (CUDA_VISIBLE_DEVICES) would be faster too, if the work fits into the others' memory. ]]"},
    {"imbalance", "starved", "The other GPUs wait for {straggler}",
     "{shares} The straggler is {straggler}, which was idle itself. The others waited for it in a collective, for up to {wait_seconds}.",
     "Look at what only that rank does on the CPU, such as logging, saving checkpoints or reading slower data."},
    {"imbalance", "rank", "[Rank {straggler_rank}][{!straggler_rank}PID {straggler_pid}] holds the other ranks up",
     "The other ranks waited {wait_seconds} for this rank, while it [{?by_stacks}{rank_doing}][{!by_stacks}[{?works_more}ran its kernels][{!works_more}left the GPU idle]].[ Moving data took {exchange_seconds}.]"
     " [{!wavers}The same rank was late throughout the run][{?wavers}The waits vary, so the straggler may change with the data. Over the whole run it was this one] (PID {straggler_pid}[{!shares_gpu}, on {straggler}]).[ Nearly as late: {late_ranks}.]",
     "[{?works_more}Give that rank as much of the work as the others have.][{!works_more}{!by_stacks}Look at what only that rank does on the CPU, such as logging, saving checkpoints or reading slower data.]"
     "[{?by_stacks}[{?lacks_core}Give that rank CPU cores of its own.][{!lacks_core}[{?in_worker}That rank's data takes longer to load. Give it more workers, so that they load ahead.]"
     "[{!in_worker}[{?on_storage}Move the files that this line reads or writes to faster storage, such as a local SSD.][{!on_storage}Take this line out of the rank's loop: run it in a background [{?computes}process][{!computes}thread], or far less often.]]]]"},
    {"imbalance", "changing", "The ranks take turns to hold each other up",
     "Which of the {rank_count} ranks is last changes from one iteration to the next, as it does when their data differ in size. On average, a rank waited in collectives for [{?by_trace}at least ]{wait_seconds}[{?by_stacks}, while the last one {rank_doing}].",
     "[{!in_worker}Give the ranks the same amount of work in each iteration: sort or bucket the samples by their size, such as their length.]"
     "[{?in_worker}Give each rank more loader workers, so that a slow sample is ready before it is needed.]"},
    {"imbalance", "turns", "The GPUs seem to take turns", "{shares} That adds up to the time of one GPU, and one process drives them all.",
     "A model that is split over GPUs gains memory but no speed, unless small batches flow through it side by side. If it fits one card, give each card a copy."},
    {"imbalance", "task", "The other tasks wait for {task}",
     "The straggler is {task}. It [{!step}ran][was in step \"{step}\"] for {own_seconds}, against {usual_seconds} for the median task, and so held the job up by {wait_seconds}.[ Nearly as late: {late_tasks}.]",
     "Look at what only that rank does, such as more of the data, logging or checkpoints: `gpuscope report` of its own file says what limits it. If the same node is late whichever ranks it has, leave the node out."},

    {"job-died", "host-memory", "The job ran out of host memory",
     "{ending}[ The cgroup's out-of-memory killer struck {killed_at}.] In the last minute the job held up to {held_bytes} of host memory[ on {host}][, of a limit of {limit_bytes}].[ {largest} held most: {largest_bytes}.][ {had_grown}][ {last_minute}]",
     "[{?was_growing}More memory would only make it fail later. The memory-growth finding says what it keeps.]"},
    {"job-died", "gpu-error", "The job died[{?unsure}, perhaps] of a GPU error", "{ending}[ {gpu} had an error. {events}][ {faults}][ {last_minute}]", "See the gpu-error finding."},
    {"job-died", "cpu-time-limit", "The job reached its limit of CPU time", "{ending}[ {last_minute}]", "Raise that limit with `ulimit -t`."},
    {"job-died", "timeout", "The job reached its time limit", "{ending} [{!first}That is the status of a command that `timeout` has ended.][{?first}The job exited with status {exit_code}, as `timeout` does.][ {last_minute}]"},
    {"job-died", "slurm-time-limit", "The job reached its time limit", "{ending} That was within {from_limit_seconds} of the end of its Slurm allocation.[ {last_minute}]"},
    {"job-died", "slurm", "Slurm ended the job, perhaps at its time limit", "{ending} Slurm sends that signal at a time limit, on `scancel` and on preemption.[ {last_minute}]"},
    {"job-died", "full-gpu", "The job died[{!unsure} with][{?unsure}, perhaps of] a full GPU",
     "{ending} In its last seconds, {memory} had only {headroom_bytes} free, which is {headroom_percent} of its memory.[{?pool} It was that full from the start, as with a memory pool.][ {had_grown}][ {last_minute}]",
     "[{?was_growing}[{?of_inputs}{smaller_inputs}][{?of_cache}[{?pytorch}{expandable_segments}]][{!of_inputs}{!of_cache}[{?of_leak}The][{!of_leak}Unless its inputs grow, the] job keeps something from each iteration. {keep_less}]]"},
    {"job-died", "failed-allocation", "The job ran out of GPU memory",
     "{ending}[ It asked for {asked_bytes}[ on {gpu}][, when [{?free_is_polled}about ]{free_bytes}[ of {total_bytes}] was free][{!free_bytes}, which has {total_bytes}].]"
     "[ Its tensors held {tensor_bytes}[ and its cache {cache_bytes}].][ Other processes held {others_bytes}[, among them another job's {strangers}].][ The program may use only {limit_bytes}.]"
     "[{!was_growing} The job needs at least {excess_bytes} more than it could get.][{?jax}{?line_raised} JAX raises this error only when the result is used, so an earlier line may have asked for it.][ {had_grown}][ {last_minute}]",
     "[{?is_capped}Raise the limit that the program sets on its own GPU memory.][{!is_crowded}{!is_capped}[{?was_growing}[{?of_inputs}{smaller_inputs}][{?of_cache}[{?pytorch}{expandable_segments}]][{!of_inputs}{!of_cache}[{?of_leak}The][{!of_leak}Unless its inputs grow, the] job keeps something from each iteration. {keep_less}]][{!was_growing}[{?is_fragmented}The cache has enough room, but only in pieces. {expandable_segments}]"
     "[{?is_huge}This one allocation is too large[{?exceeds_gpu} even for the empty GPU]. Compute its result in pieces, or in a way that needs no array of that size.]]]"},
    {"job-died", "emptied-cache", "The job failed, perhaps for lack of GPU memory",
     "{ending} Its last calls to CUDA were an allocation and the freeing of cached memory. PyTorch does that when an allocation fails. The GPU was not full, so that would have been one very large allocation.[ {last_minute}]",
     "The job's own last message should say why. If that is \"CUDA out of memory\", compute the result of its line in pieces."},
    {"job-died", "error", "The job failed with an error", "{ending}[ {last_minute}]",
     "[{?of_cuda}CUDA reports an error only in a later call. Run with `CUDA_LAUNCH_BLOCKING=1` to see the line that caused it.]"
     "[{?blames_another}That error speaks of another process, whose own failure is not in this recording. Look for the first error in the logs.]"
     "[{!of_cuda}{!blames_another}{!lacks_host_memory}Correct that error[{?line_raised}, which this line raised]. The job's log has the whole message.]"},
    {"job-died", "left", "A process ended while the others still needed it", "{ending} Then {witness} failed with this error: {witness_error}.[ {last_minute}]",
     "[{?first_exit_code}Let all ranks run the same number of iterations, and meet in a barrier before they exit.][{!first_exit_code}Look for that process's last message in the job's log.]"},
    {"job-died", "hung", "The job was ended while it hung", "{ending}[ {last_minute}]", "Remove the cause of the stall. With more time, the job would only have waited longer."},
    {"job-died", "failed", "The job failed", "{ending} [{?first}No error message could be read, and the readings show no cause.][{!first}The readings show no cause. A single allocation that is larger than the free memory would not show in them.][ {last_minute}]", "The job's own last message should say why."},
    {"job-died", "interrupted", "The job was interrupted", "{ending} That is what Ctrl-C sends.[ {last_minute}]", "Nothing is wrong if you meant to stop it."},
    {"job-died", "broken-pipe", "The program that read the job's output ended", "{ending}[ {last_minute}]", "Send the job's output to a file."},
    {"job-died", "hangup", "The job lost its terminal", "{ending} That signal is sent when a terminal or an SSH connection closes.[ {last_minute}]", "Start it under tmux or `nohup`."},
    {"job-died", "killed", "The job was killed", "{ending}[{?counts_oom_kills} No out-of-memory kill was counted in its cgroup.][ {last_minute}]",
     "`dmesg` or `journalctl -k` shows whether the machine ran out of memory. Otherwise a person or a scheduler killed it."},
    {"job-died", "crashed", "The job crashed", "{ending}[ {last_minute}]", "Run it under `gdb`, or run Python with `-X faulthandler`. If the signal was a bus error, /dev/shm may be full."},
    {"job-died", "file-size-limit", "The job reached its limit of file size", "{ending}[ {last_minute}]", "Raise that limit with `ulimit -f`, or write smaller files."},
    {"job-died", "terminated", "The job was told to end", "{ending}[ {last_minute}]", "A person, `timeout`, a scheduler or a shutdown sent that signal. Save checkpoints, and resume from them."},

    {"memory-cached", "left", "Most of the GPU memory is cache, not tensors",
     "At the end, {holder} held {held_bytes} on {gpu}: {tensor_bytes} of live tensors and {cache_bytes} of cache. Other programs cannot use that cache while the process lives.[ {stranger} was on that GPU too.]",
     "[{?pytorch}Call `torch.cuda.empty_cache()` once, when the work is done. In a loop it would slow the job.][{?cupy}Call `cupy.get_default_memory_pool().free_all_blocks()` once, when the work is done. In a loop it would slow the job.][{?jax}{no_preallocation}][{!pytorch}{!cupy}{!jax}Empty the framework's cache once, when the work is done.]"},
    {"memory-cached", "unneeded", "The framework holds far more GPU memory than the job needs",
     "{holder} held {held_bytes} on {gpu}, but its live tensors never needed more than {peak_tensor_bytes}. The rest is mostly cache.[ {stranger} was on that GPU too.][ Only {headroom_bytes} was free.]",
     "[{?pytorch}{expandable_segments}][{?jax}{no_preallocation}]"},

    {"memory-growth", "", "GPU memory keeps growing", "{grew}[ {growth_line}][{?outside} The framework's tensors and cache do not explain it, so a library holds it.]"
     "[{!traced}{!outside}[{?pytorch} {trace_tells}][{?cupy} {trace_tells}]]",
     "[{!outside}Unless its inputs grow or a cache is meant to fill, the job keeps something from each iteration. {keep_less}][{?outside}Create plans, handles, streams and graphs once, before the loop.]"},
    {"memory-growth", "leak", "The job keeps GPU memory from each iteration",
     "{grew}[ The tensors that outlive an iteration grew by {kept_bytes}, so this is a leak and not larger inputs.][ {growth_line}]", "{keep_less}"},
    {"memory-growth", "inputs", "GPU memory grows because each iteration needs more than the last",
     "[{!flush_count}{grew}][The job filled {gpu} and gave up memory {flush_count} times, as a framework does when it empties its cache. It needed {first_need_bytes} after the first time, and {last_need_bytes} after the last.]"
     "[ What each iteration needs at its peak rose by {peak_rise_bytes}, but what is left between iterations did not keep up.][ Each rise was larger than those before, from {first_rise_bytes} to {last_rise_bytes}.] That is how growing inputs look, and not a leak.[ {growth_line}]",
     "{smaller_inputs}"},
    {"memory-growth", "cache", "The framework's cache keeps growing",
     "{grew} Live tensors did not grow, so this is not a leak. Tensors of new sizes do not fit the blocks that are cached.[ {growth_line}]",
     "[{?pytorch}{expandable_segments}][{!pytorch}Pad the arrays to a few fixed sizes, so that cached blocks can be used again.]"},
    {"memory-growth", "host", "Host memory keeps growing",
     "The job's host memory (RAM, not the GPU's) grew by {growth_bytes_per_second} for {growing_seconds}, and had not levelled off.[ At that rate, the remaining {headroom_bytes} would last {until_full_seconds}.][ {growth_line}]",
     "[{?sums}{keep_less}][{!sums}[Keep only the latest items of `{keeper}`, or write them to a file as they come.][{!keeper}Unless it is loading data that it needs, the job keeps something from each iteration. Write such results to a file as they come, and drop them.]]"},

    {"memory-idle", "", "A process holds GPU memory and does nothing",
     "[{holder}[ of user {user}] held {held_bytes} on {gpu}][{!holder}{gpu} had {held_bytes} in use], which is {held_percent} of its memory. For {idle_seconds} it ran nothing on the GPU[{?cpu_is_known}, and next to nothing on the CPU]."
     "[ It has used a CPU for only {cpu_seconds} of the {elapsed_seconds} since it started.]",
     "[{?ended}End such a process when its work is done, so that others can use the memory.][{!ended}If its owner no longer needs it, end the process, or shut down its notebook's kernel. That frees the memory.]"},

    {"memory-near-full", "full", "The GPU's memory is nearly full",
     "{memory} had only {headroom_bytes}[ of its {total_bytes}] free.[ Its memory was held as follows: {holders}.] A framework's cache counts as used, and short peaks may have been missed."},
    {"memory-near-full", "paging", "Managed memory is paging",
     "{memory} had only {headroom_bytes}[ of its {total_bytes}] free. For {paging_seconds}, PCIe carried data both ways: on average {pcie_in_bytes_per_second} in and {pcie_out_bytes_per_second} out. The managed memory does not fit, so its pages go back and forth.",
     "Make each pass fit into the card, and fetch its data ahead with `cudaMemPrefetchAsync`."},

    {"memory-unattributed", "managed", "Managed memory is not in the process's figure",
     "{gap} The driver leaves managed (unified) memory out of a process's figure.[ The trace shows that the job held {managed_bytes} of it.][{!managed_bytes} {mappers} mapped {managed_mapped_bytes} of it, which could explain the gap.]",
     "That memory is really in use, and it is no leak: size the job by the card's figure. A sort or a solver may take as much again as its input for scratch space."},
    {"memory-unattributed", "foreign", "Memory is in use that is not the job's",
     "{gap} The trace shows that the job held {managed_bytes} of managed memory. So the rest belongs to a process that is not listed: one in another container, or a child that outlived its job.",
     "`gpuscope snapshot` lists the processes that have the device open."},
    {"memory-unattributed", "unknown", "Memory is in use that no process accounts for",
     "{gap}[ {mappers} mapped {managed_mapped_bytes} of managed memory, which could explain a part.] It can be [{?may_be_managed}managed (unified) memory, which the driver leaves out of a process's figure, ][{!nvidia}another user's process, which only root can see, ]a process in another container, or a child that outlived its job and still has the device open.",
     "`gpuscope snapshot` lists the processes that have the device open. Root on the host sees them all, with `fuser -v /dev/nvidia*`."},

    {"pageable-copies", "", "Copies [{!outward}to the GPU come from][{?outward}from the GPU go into] pageable memory",
     "[{copy_count} copies moved {pageable_bytes} in {pageable_seconds}. ]The copies ran at about {copy_bytes_per_second}[, where the link can do {pinned_bytes_per_second}]."
     "[{!copy_count} They kept a core busy[, with {driver_percent} of its time in the CUDA driver].] The driver has to pass pageable memory through a buffer of its own."},

    {"pcie-degraded", "", "The PCIe link is slower than it could be", "{gpu}: {faults}[{?copies_little} This job copies too little for that to matter.]", "{faults:remedy}"},

    {"repeated-setup", "processes", "CUDA is started over and over",
     "At least {process_count} processes came to {gpu}, each for {mean_life_seconds} on average. Each makes its own context and loads its kernels again. The GPU was idle for {cost_seconds}."},
    {"repeated-setup", "contexts", "CUDA contexts are made over and over", "The job made {context_count} contexts, which kept the GPU idle for {cost_seconds}.",
     "Keep one context for the whole run: take the call that ends it, such as `cudaDeviceReset`, out of the loop."},
    {"repeated-setup", "modules", "Kernels are compiled or loaded over and over", "The job loaded {module_count} modules, which kept the GPU idle for {cost_seconds}.",
     "Compile and load each kernel once, before the loop, and pass what changes as arguments."},
    {"repeated-setup", "allocations", "GPU memory is allocated and freed over and over", "The job made {allocation_count} allocations. Making and freeing them kept the GPU idle for {cost_seconds}.",
     "Allocate the buffers once, before the loop, and free them after it."},
    {"repeated-setup", "threads", "Threads that call CUDA are started over and over", "The job called CUDA from {thread_count} threads.",
     "Keep a pool of threads alive, because libraries make their handles and workspaces again for each thread."},

    {"slow-fp64", "", "This card is slow at double precision",
     "{gpu} is at least {single_to_double_ratio} times slower in double precision than in single.[ Its FP64 units ran at {fp64_active_percent} of their peak.]"
     "[{!fp64_active_percent} It has no counters to show which is used, but {framework} uses doubles unless it is told otherwise.]"},

    {"stalled", "stacks", "{stall_title}", "{stall_time} {hang}", "{hang:remedy}"},
    {"stalled", "spinning", "{stall_title}",
     "{stall_time} In that time {spinning_gpus} read 100% busy[ at a flat {power_percent} of the power limit], with no memory traffic[{?has_marks} and no mark]."
     "[{?unsure} One long, small kernel looks the same[{!nvidia}, and so can a GPU that the job only holds open].][ The others may be waiting for a GPU with another utilisation, so look there first: {odd_gpus}.]", "[{stall_rerun}]"},
    {"stalled", "asleep", "{stall_title}", "{stall_time} In that time neither the GPU nor the CPU did anything for the job, and it set no mark.", "[{stall_rerun}]"},

    {"stuck-clock", "", "The GPU's clock is stuck at a low speed",
     "For {stuck_percent} of its time under load, {gpu} ran at a fraction of its clock, and neither heat nor its power limit explains that.[ The clock averaged {clock_percent} of its highest speed.]",
     health::stuck_clock_remedy},
    {"stuck-utilization", "", "The GPU's utilisation counter is stuck",
     "For {stuck_seconds}, {gpu} read 100% with no process, no memory in use and low power. The verdict counts that time as idle. The tables show what the counter said.",
     health::stuck_utilization_remedy},

    {"throttled", "fault", "The GPU is slowed by heat or its power supply",
     "For {throttled_percent} of its time under load, the clocks of {gpu} were held down by: {clock_reasons_mask}.[ They averaged {clock_percent} of their highest speed.]",
     health::throttled_remedy},
    {"throttled", "power-cap", "The GPU is at its power limit, which is normal under heavy load",
     "For {throttled_percent} of its time under load, the power cap held down the clocks of {gpu}.[ They averaged {clock_percent} of their highest speed.]",
     "An administrator can see with `nvidia-smi -q -d POWER` whether the limit has been lowered."},
});
// clang-format on

Wording wording_of(const Finding& finding) {
    if (const knowledge::Rule* const rule = finding.rule) {
        return {.id = rule->id, .title = rule->title, .evidence = rule->evidence, .advice = rule->fix};
    }
    const auto* const row = std::ranges::find(finding_table, std::pair(finding.id, finding.form),
                                              [](const Wording& each) { return std::pair(each.id, each.form); });
    static constexpr Wording missing{.title = "This finding has no wording"};
    return row != finding_table.end() ? *row : missing;
}

std::string fill_for(const Finding& finding, std::string_view Wording::* part) {
    Facts facts = finding.facts;
    facts.set("step", finding.step)
        .number("cost_seconds", finding.cost_seconds)
        .flag("under_slurm", finding.under_slurm)
        .flag("unsure", finding.confidence == Confidence::possible)
        .set("framework", std::string(framework_name(finding.frameworks)));
    const std::string_view own = wording_of(finding).*part;
    for (const auto& [name, pattern] : shared_parts) {
        if (contains(own, name)) {
            facts.set(name, fill(pattern, facts, finding.vendor));
        }
    }
    return fill(own, facts, finding.vendor);
}

} // namespace

std::span<const Wording> finding_wordings() {
    return finding_table;
}

std::string title(const Finding& finding) {
    return fill_for(finding, &Wording::title);
}

std::string evidence(const Finding& finding) {
    return phrase::sentences(
        {fill_for(finding, &Wording::evidence), fill("[The same was found on {also_gpus}.]", finding.facts)});
}

std::string advice(const Finding& finding) {
    const std::string own = fill_for(finding.cure ? *finding.cure : finding, &Wording::advice);
    return own.empty() && finding.remedy
               ? remedy_text(*finding.remedy, finding.frameworks, finding.under_slurm, finding.vendor)
               : own;
}

} // namespace gpuscope::wording
