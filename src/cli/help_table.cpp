// The help of each command, apart from its options. After a change, run `./dev docs`.

#include <algorithm>
#include <stdexcept>

#include "cli/help.hpp"

namespace gpuscope::cli {
namespace {

constexpr std::string_view diagnose_group = "Diagnose a job";
constexpr std::string_view recordings_group = "Work with recordings";
constexpr std::string_view machine_group = "Check this machine's GPUs";
constexpr std::string_view reference_group = "Look things up";

std::vector<Help> help_table() {
    return {
        {.name = "gpuscope",
         .summary = "gpuscope shows what GPUs are doing, and says why a job is slow",
         .usage = "gpuscope [OPTIONS]\n"
                  "gpuscope COMMAND [OPTIONS] [ARGUMENTS]",
         .description = "Without a command, gpuscope opens the live monitor. Press ? there for the keys, and q to "
                        "quit. The options below are the monitor's. A command's options go after the command's name.\n"
                        "Write a TIME as 200ms, 90s, 5m or 1h, and a LIST with commas, as in 0,1.",
         .examples = "gpuscope run -- python train.py  # run a job, and learn why it is slow\n"
                     "gpuscope why 4711                # the same for a running job, by its PID\n"
                     "gpuscope                         # watch the GPUs live\n"
                     "gpuscope --hosts node[01-16]     # watch several machines over SSH\n"
                     "gpuscope demo                    # try it without a GPU\n"
                     "gpuscope run --help              # read about one command",
         .statuses = {{"0", "Success, even if some GPUs cannot be read"},
                      {"1", "An error. Standard error has the cause and the remedy"},
                      {"2", "The command line is wrong"},
                      {"3", "`report --fail-on` or `compare --fail-if-slower` found a problem"}},
         .variables = {{"NO_COLOR", "If set, gpuscope prints no colours"},
                       {"GPUSCOPE_HOSTS", "The machines that --hosts reads if no list follows it"},
                       {"GPUSCOPE_VENDORS", "Read only these vendors' GPUs: a list of nvidia, amd and intel"},
                       {"GPUSCOPE_HOST_ROOT",
                        "In a container: the folder where the host's /proc, /sys and /var/log are mounted"}}},
        {.name = "run",
         .group = diagnose_group,
         .summary = "Run a job, record it, and say why it is slow",
         .usage = "gpuscope run [OPTIONS] -- COMMAND...",
         .description = "Runs COMMAND and records what it does on the GPU and the CPU. You do not need to change your "
                        "code. When the job ends, gpuscope prints a summary to standard error: why the job was slow, "
                        "at which lines, and what to change.\n"
                        "The recording is saved in the current folder, named after the script and the time. Give that "
                        "file to `gpuscope report` for the details.",
         .examples = "gpuscope run -- python train.py --epochs 3\n"
                     "# Choose the file's name, and time every kernel\n"
                     "gpuscope run -o job.gpuscope --trace -- python train.py\n"
                     "# Under Slurm, write one recording for each task into a folder\n"
                     "srun gpuscope run -o runs/%j/ -- python train.py",
         .statuses = {{"any", "The exit status of COMMAND"},
                      {"126", "COMMAND cannot be executed"},
                      {"127", "COMMAND was not found"}},
         .variables = {{"GPUSCOPE_MARKS",
                        "gpuscope sets this for the job. Append a line to this file to start a named step"},
                       {"GPUSCOPE_CUPTI", "The CUPTI library for --trace, if gpuscope does not find it"},
                       {"GPUSCOPE_NO_PERF", "If set, gpuscope never calls perf_event_open"}}},
        {.name = "why",
         .group = diagnose_group,
         .summary = "Say why a job that is already running is slow or hangs",
         .usage = "gpuscope why [OPTIONS] PID...",
         .description =
             "Watches a running job for five seconds, and says why it is slow or why it hangs. The job is not paused "
             "or changed. `gpuscope snapshot` lists the PIDs on the GPUs. For a distributed job, one PID is enough: "
             "gpuscope finds the other ranks on this machine by their user, job id and MASTER_PORT.\n"
             "On Ubuntu, use sudo to see the job's lines of code too. If a job hangs under `gpuscope run`, `why` reads "
             "that recording instead of watching. To save a recording, use `gpuscope record --pid`.",
         .examples = "gpuscope why 4711\n"
                     "# Watch for longer if one iteration takes several seconds\n"
                     "gpuscope why $(pgrep -f train.py) --duration 30s"},
        {.name = "report",
         .group = diagnose_group,
         .summary = "Print the full diagnosis of a recording, a log or a profile",
         .usage = "gpuscope report [OPTIONS] FILE...\n"
                  "gpuscope report [OPTIONS] --prometheus URL",
         .description = "Says why a recorded job was slow and what to change, and prints its steps and statistics. "
                        "It also reads GPU logs, such as nvidia-smi's, and profiles of PyTorch and Nsight Systems. "
                        "With --prometheus, it reports on the GPUs of a cluster instead.",
         .examples = "gpuscope report demo:starved\n"
                     "# Write one file that opens in any browser, without a server\n"
                     "gpuscope report job.gpuscope --html job.html\n"
                     "# In CI: print a short answer, and fail on any warning\n"
                     "gpuscope report job.gpuscope --brief --fail-on warning",
         .statuses = {{"3", "The condition of --fail-on is met. The report is still written"}}},
        {.name = "compare",
         .group = diagnose_group,
         .summary = "Say whether a change made a job faster",
         .usage = "gpuscope compare [OPTIONS] BEFORE AFTER\n"
                  "gpuscope compare [OPTIONS] BEFORE... --vs AFTER...",
         .description =
             "Compares the time, energy and memory of two recorded runs, step by step. It says whether the difference "
             "is larger than the noise. To measure a small change, record each version several times and use --vs.",
         .examples = "gpuscope compare demo:starved demo:starved-fixed\n"
                     "gpuscope compare old.gpuscope new.gpuscope --fail-if-slower 5%\n"
                     "gpuscope compare old-*.gpuscope --vs new-*.gpuscope",
         .statuses = {{"3", "The condition of --fail-if-slower is met. The comparison is still written"}}},
        {.name = "demo",
         .group = diagnose_group,
         .summary = "Replay an example recording. No GPU is needed",
         .usage = "gpuscope demo [OPTIONS] [NAME]",
         .description = "Replays a recording of a real job in the monitor. Press ? for the keys, and q to quit. Other "
                        "commands accept demo:NAME in place of a file.",
         .examples = "gpuscope demo --list\n"
                     "gpuscope demo spin\n"
                     "gpuscope report demo:spin"},
        {.name = "record",
         .group = recordings_group,
         .summary = "Record a running process, or the whole machine",
         .usage = "gpuscope record [OPTIONS]\n"
                  "gpuscope record [OPTIONS] --pid PID",
         .description =
             "Records all GPUs of this machine and their processes until you press Ctrl-C. With --pid, it records one "
             "job that is already running. If you can start the job yourself, use `gpuscope run` instead.",
         .examples = "gpuscope record --pid 4711 --duration 5m -o job.gpuscope\n"
                     "# Record all the time, and keep the last week\n"
                     "gpuscope record -o gpus.gpuscope --rotate 1h --keep 7d"},
        {.name = "mark",
         .group = recordings_group,
         .summary = "Start a named step in a job that is being recorded",
         .usage = "gpuscope mark [OPTIONS] NAME\n"
                  "gpuscope mark [OPTIONS] --begin NAME\n"
                  "gpuscope mark [OPTIONS] --end",
         .description = "Call this from a script that runs under `gpuscope run`. The report then has a row for each "
                        "step. Outside a recording, `mark` does nothing, so you can leave it in the script.",
         .examples = "gpuscope mark load; python load.py\n"
                     "gpuscope mark --begin test; python test.py; gpuscope mark --end"},
        {.name = "view",
         .group = recordings_group,
         .summary = "Replay a recording in the terminal",
         .usage = "gpuscope view [OPTIONS] FILE...",
         .description = "Replays a recording in the monitor. Space pauses, the left and right arrows move in time, and "
                        "? lists the other keys. If the output is not a terminal, `view` prints the report instead.",
         .examples = "gpuscope view job.gpuscope --from 5m"},
        {.name = "serve",
         .group = recordings_group,
         .summary = "Show a recording, this machine or a cluster in a browser",
         .usage = "gpuscope serve [OPTIONS] [FILE...]\n"
                  "gpuscope serve [OPTIONS] --hosts LIST\n"
                  "gpuscope serve [OPTIONS] --prometheus URL",
         .description = "Starts a web server, and prints the URL to open on standard output. Without FILE, it shows "
                        "this machine live, and serves /metrics for Prometheus. Press Ctrl-C to stop it.\n"
                        "Anyone who has the token in the URL can see the page. The server uses plain HTTP, so reach it "
                        "from another machine through an SSH tunnel or a proxy with TLS.",
         .examples = "gpuscope serve\n"
                     "gpuscope serve job.gpuscope\n"
                     "# Let Prometheus scrape this machine\n"
                     "gpuscope serve --metrics-only --listen 0.0.0.0:9477"},
        {.name = "export",
         .group = recordings_group,
         .summary = "Write a recording as CSV, JSON, a Perfetto trace or stacks",
         .usage = "gpuscope export [OPTIONS] FILE...",
         .description =
             "Writes a recording in a format that other programs read. The `perfetto` format is for ui.perfetto.dev, "
             "`folded` and `speedscope` are for flame graphs, and `figure` is JSON for drawing your own plots.",
         .examples = "gpuscope export job.gpuscope -o job.csv\n"
                     "gpuscope export job.gpuscope --table steps\n"
                     "gpuscope export job.gpuscope --format perfetto -o trace.json"},
        {.name = "import",
         .group = recordings_group,
         .summary = "Convert a GPU log or a profile to a recording",
         .usage = "gpuscope import [OPTIONS] FILE... -o FILE",
         .description = "Converts a log, such as the output of nvidia-smi, or a profile of PyTorch or Nsight Systems "
                        "to a recording. "
                        "Given a damaged recording, it saves what can still be read.",
         .examples = "gpuscope import gpu.csv -o job.gpuscope"},
        {.name = "snapshot",
         .group = machine_group,
         .summary = "Print the GPUs and their processes once",
         .usage = "gpuscope snapshot [OPTIONS]",
         .description = "Prints the load, memory, temperature and power of each GPU, and the processes that use it. "
                        "`gpuscope` without a command prints this too, if its output is not a terminal.",
         .examples = "gpuscope snapshot\n"
                     "gpuscope snapshot --counters --json\n"
                     "gpuscope snapshot --hosts node1,node2"},
        {.name = "pick",
         .group = machine_group,
         .summary = "Print free GPUs, for CUDA_VISIBLE_DEVICES",
         .usage = "gpuscope pick [OPTIONS]",
         .description =
             "Prints the UUIDs of free GPUs. A GPU is free if it is healthy, has no compute process, and "
             "has at most 10% utilisation and 10% of its memory in use. If CUDA_VISIBLE_DEVICES is set, "
             "only those GPUs are considered. On a GPU that is split with MIG, `pick` prints one free slice.\n"
             "For AMD's GPUs it prints a value for ROCR_VISIBLE_DEVICES, and for Intel's one for ZE_AFFINITY_MASK. "
             "A processor's integrated graphics is picked only if --gpu names it.\n"
             "With --hosts, it prints a host's name, a space, and free GPUs on that host.\n"
             "`pick` reserves nothing, so two calls at the same moment, or two that wait, can give the same GPU.",
         .examples = "gpus=$(gpuscope pick --count 2) && CUDA_VISIBLE_DEVICES=$gpus python train.py\n"
                     "gpuscope pick --memory 20GiB --wait 2h\n"
                     "choice=$(gpuscope pick --env) && env $choice python train.py  # for any vendor\n"
                     "# Start a job on whichever machine has a free GPU\n"
                     "found=$(gpuscope pick --hosts node1,node2 --wait) &&\n"
                     "  ssh \"${found% *}\" CUDA_VISIBLE_DEVICES=\"${found#* }\" python train.py",
         .statuses = {{"1", "Too few GPUs are free. Standard error says why"}}},
        {.name = "stream",
         .group = machine_group,
         .summary = "Send this machine's readings to `--hosts` on another",
         .usage = "gpuscope stream [OPTIONS]",
         .description =
             "`--hosts` runs this command on each host, so you do not need to. It writes samples to standard "
             "output until that is closed. It opens no port and writes no file.",
         .examples = "gpuscope stream --once"},
        {.name = "info",
         .group = machine_group,
         .summary = "Print the GPUs' properties and how they are connected",
         .usage = "gpuscope info [OPTIONS]",
         .description = "Prints each GPU's model, memory, compute capability and CUDA index. It also shows the PCIe "
                        "and NVLink connections, and the nearest CPUs.\n"
                        "The NVML index is the one in nvidia-smi. The CUDA index is the one that your program uses, "
                        "and it depends on CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER.",
         .examples = "gpuscope info --gpu 0 --all"},
        {.name = "doctor",
         .group = machine_group,
         .summary = "Explain why a GPU is missing or faulty",
         .usage = "gpuscope doctor [OPTIONS]",
         .description =
             "Checks the driver, your permissions, CUDA_VISIBLE_DEVICES and the health of each GPU, and gives a remedy "
             "for each problem. It changes nothing. Run it in the same shell or container as the job that fails.",
         .examples = "gpuscope doctor",
         .statuses = {{"1", "A check failed"}}},
        {.name = "bandwidth",
         .group = machine_group,
         .summary = "Measure how fast data is copied to and from each GPU",
         .usage = "gpuscope bandwidth [OPTIONS]",
         .description =
             "Times copies between the host and each NVIDIA GPU, and compares the speed with what the PCIe link "
             "should give. This is the only command that puts work on a GPU. It skips GPUs that are in use, "
             "and those outside CUDA_VISIBLE_DEVICES.",
         .examples = "gpuscope bandwidth --gpu 0,1",
         .statuses = {{"0", "At least one GPU was measured, even if it was slow"}, {"1", "No GPU could be measured"}}},
        {.name = "causes",
         .group = reference_group,
         .summary = "List the causes of slowness that gpuscope recognises",
         .usage = "gpuscope causes",
         .description = "Prints each cause of slowness, with its id and its fix, as Markdown.",
         .examples = "gpuscope causes | grep DataLoader"},
        {.name = "metrics",
         .group = reference_group,
         .summary = "List the metrics and what they mean",
         .usage = "gpuscope metrics [OPTIONS]",
         .description = "Prints the name and meaning of each metric, as Markdown. JSON and CSV use these names.",
         .examples = "gpuscope metrics | grep memory"},
        {.name = "manual",
         .group = reference_group,
         .summary = "Print the man page",
         .usage = "gpuscope manual",
         .description = "Prints the man page, which has the help of all commands.",
         .examples = "gpuscope manual | man -l -"},
        {.name = "completion",
         .group = reference_group,
         .summary = "Print the tab-completion script for a shell",
         .usage = "gpuscope completion SHELL",
         .description = "Prints a script that lets the Tab key complete gpuscope's commands and options. Add the line "
                        "for your shell to its start-up file.",
         .examples = "eval \"$(gpuscope completion bash)\"  # in ~/.bashrc\n"
                     "eval \"$(gpuscope completion zsh)\"   # in ~/.zshrc, after compinit\n"
                     "gpuscope completion fish | source   # in ~/.config/fish/config.fish"},
    };
}

} // namespace

const Help& help_of(const Command& command) {
    static const std::vector<Help> table = help_table();
    const auto row = std::ranges::find(table, command.name, &Help::name);
    if (row == table.end()) {
        throw std::logic_error(command.name + " has no row in the table of help");
    }
    return *row;
}

} // namespace gpuscope::cli
