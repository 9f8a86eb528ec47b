#include "tui/keys.hpp"

namespace gpuscope::tui {
namespace {

auto key_writer(TextLines& out) {
    return [&out](const char* keys, const char* meaning) {
        out.paragraph({meaning}, {{"  " + padded(keys, 14), Tone::accent}});
    };
}

} // namespace

void write_overview_help(TextLines& out) {
    const auto key = key_writer(out);
    out.heading("Several hosts");
    key("q, F10", "quit");
    key("Enter", "open the selected host, with its plots and processes. In Users: show only that user");
    key("w", "open the selected host, and say what limits the work on it");
    key("Esc", "go back, or clear the filter");
    key("Space", "show or hide the row of each GPU");
    key("Tab", "go to the next list: Hosts, Users or Processes");
    key("z", "enlarge the list, or restore it");
    key("/, F4", "filter by host, GPU model, state, user or command. Type `free` to find the free GPUs");
    key("d", "say what is wrong with each host, or missing from its readings");
    key("r", "connect now to the hosts that are down");
    key("p", "freeze the screen while sampling continues");
    key("b", "switch between colours for a light and a dark background");
    out.heading("Reading the numbers");
    key("Free", "the GPUs that `gpuscope pick` would take: healthy, idle, and with no compute process.");
    key("State",
        "a fault, or else what has limited the work in the last minute. The border below explains the selected row.");
}

void write_help(TextLines& out, const State& state) {
    const auto key = key_writer(out);
    if (state.replay) {
        out.heading("Replay");
        key("p, Space", "pause or play (in Devices, Space ticks the check box instead)");
        key("← →", "go back or forward a little");
        key(",  .", "go back or forward by the whole plotted time");
        key("<  >", "go back or forward by a tenth of the recording");
        key("g  G", "go to the start or the end (also Home and End)");
        key("N  n", "go to the previous or next step");
        key("{  }", "go to the previous or next step, skipping nested steps");
        key("[  ]", "play slower or faster");
        key("R", "show the recording's details and steps");
        key("mouse", "click the time bar to go there");
    }
    out.heading("Everywhere");
    key("q, F10", "quit");
    key("w", "say why the job was slow in the time that the plots show");
    key("Esc", state.host.empty() ? "close the open page or menu, or clear the filter"
                                  : "close the open page or menu, clear the filter, or go back to all hosts");
    key("Tab", "go to the next panel");
    key("↑ ↓ PgUp PgDn", state.replay ? "move or scroll; in Activity and Properties, select a GPU"
                                      : "move or scroll (also Home and End)");
    key("z", "enlarge the panel, or restore it");
    if (!state.replay) {
        key("← →", "select another GPU (in Activity: show other plots)");
        key("p", "freeze the screen while sampling continues");
    }
    if (!state.replay && state.host.empty()) {
        key("R", "start or stop recording the whole machine to a file");
        key("d", "check why a GPU is missing, as `gpuscope doctor` does");
    }
    key("i  e", "show the GPUs' properties (i) or their errors (e)");
    key("b", "switch between colours for a light and a dark background");
    key("Ctrl-L", "repaint the screen");
    key("mouse", "click to select, and scroll with the wheel");
    out.heading("Devices");
    key("Space", "show or hide the selected GPU's plots and processes");
    key("o  a", "show only the selected GPU (o), or all GPUs (a)");
    out.heading("Activity");
    key("1 to 5", "plot: 1 load and memory, 2 temperature and power, 3 PCIe, 4 NVLink, 5 compute units");
    if (state.has_job) {
        key("6", "plot the job's CPU, memory, reads and writes");
    }
    key("- +", "zoom out (up to an hour) or in");
    out.heading("Processes");
    key("Enter", "show the process's history, or explain unattributed memory");
    key("/, F4", "filter by PID, user, command, job or container");
    key("F5, t", "show the processes as a tree, or as a list");
    key("F6, s  r", "choose the sort order (F6, s), or reverse it (r)");
    if (!state.replay && state.host.empty()) {
        key("F9, k", "kill or signal the process (asks first)");
    }
    out.heading("Reading the numbers");
    key("Utilisation", "the share of time in which the GPU ran anything. A single thread can make it 100%.");
    key("SM activity",
        "the share of the chip that had work. If it is far below utilisation, the GPU runs small kernels or copies.");
    key("Unattributed", "used memory that no listed process accounts for.");
    key("Type", "C for compute, G for graphics.");
    if (state.has_job) {
        key("Owner", "`job` is part of the recorded job, and `other` is not. `job?` probably is: its PID was not "
                     "visible, but its timing fits.");
    }
    key("N/A", "the driver does not report this value. Press i to see the reason for each one.");
}

} // namespace gpuscope::tui
