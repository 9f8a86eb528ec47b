#include "tui/keys.hpp"

namespace gpuscope::tui {

void write_help(Document& document, const State& state) {
    const auto key = [&](const char* keys, const char* meaning) {
        document.paragraph({meaning}, {{"  " + padded(keys, 14), Tone::accent}});
    };
    if (state.replay) {
        document.heading("Replay");
        key("p, Space", "pause, or play; in Devices, Space is the check box's");
        key("← →", "back or forward by a twelfth of the plots' window");
        key(",  .", "by a whole window");
        key("<  >", "by a tenth of the recording");
        key("g  G", "to the start or the end; Home and End too");
        key("N  n", "to the previous or next step");
        key("{  }", "the same, passing over steps inside others");
        key("[  ]", "slower or faster");
        key("R", "about this recording: its facts and its steps");
        key("mouse", "click the time bar to go there");
    }
    document.heading("Everywhere");
    key("q, F10", "quit");
    key("w", "why it is slow: the verdict and findings for the plots' window");
    key("Esc", "close what is open; clear the filter");
    key("Tab", "next panel: Devices, Activity, Properties, Processes");
    key("↑ ↓ PgUp PgDn",
        state.replay ? "move or scroll; in Activity and Properties, select a GPU" : "move or scroll; Home and End too");
    key("z", "enlarge the panel, or restore it");
    if (!state.replay) {
        key("← →", "select the previous or next GPU; in Activity, the plots");
        key("p", "pause the screen; sampling goes on");
        key("R", "record the whole machine to a file, or stop");
        key("d", "\"Not seeing a GPU?\"");
    }
    key("i  e", "all properties; events");
    key("b", "colours for a light or a dark background");
    key("Ctrl-L", "repaint the screen");
    key("mouse", "click rows, boxes, headings and hints; scroll with the wheel");
    document.heading("Devices");
    key("Space", "watch the selected GPU, or stop");
    key("o  a", "watch only the selected GPU; watch all");
    document.heading("Activity");
    key("1 to 5", "load and memory, temperature and power, PCIe, NVLink, the chip's units");
    if (state.has_job) {
        key("6", "the job's CPU, memory, reading and writing");
    }
    key("- +", "zoom out, up to an hour, and in");
    document.heading("Processes");
    key("Enter", "this process's history, or what unattributed memory is");
    key("/, F4", "filter by PID, user, name, command or job");
    key("F5, t", "tree");
    key("F6, s  r", "choose the order; reverse it");
    if (!state.replay) {
        key("F9, k", "send a signal, after a confirmation");
    }
    document.heading("Reading the numbers");
    key("Utilisation", "the share of time in which anything ran. One thread is enough for 100%.");
    key("SM activity", "the share of the chip that had work. Far below utilisation, it means small kernels or copies.");
    key("Unattributed", "used memory that no listed process accounts for.");
    key("Type", "C for compute, G for graphics.");
    if (state.has_job) {
        key("Owner", "job, or other for a stranger's process; job? where the PID was not visible and the timing fits.");
    }
    key("N/A", "the driver cannot say. The page of all properties gives each reading's reason.");
}

} // namespace gpuscope::tui
