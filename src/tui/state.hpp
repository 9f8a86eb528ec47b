#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "model/host_facts.hpp"
#include "model/selection.hpp"
#include "model/timeline.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope {
class StepIndex;
struct Diagnosis;
struct RemoteHost;
} // namespace gpuscope

namespace gpuscope::tui {

enum class Panel : std::uint8_t { devices, activity, properties, processes };
enum class Plots : std::uint8_t { load, thermal, pcie, nvlink, units, job };
enum class Page : std::uint8_t { none, help, doctor, properties, events, process, unattributed, recording, why };
enum class Menu : std::uint8_t { none, sort, signal, confirm_signal };
enum class SortKey : std::uint8_t {
    gpu,
    pid,
    user,
    type,
    gpu_memory,
    gpu_utilization,
    cpu,
    host_memory,
    elapsed,
    name
};

inline constexpr int panel_count = static_cast<int>(Panel::processes) + 1;
inline constexpr std::array<Duration, 8> windows{10s, 30s, 60s, 2min, 5min, 10min, 30min, Timeline::horizon};

/// Names a row of the process table from one sample to the next.
struct RowId {
    enum class Kind : std::uint8_t { process, ancestor, unattributed };

    Kind kind = Kind::process;
    int gpu_index = 0;
    ProcessKey process;

    bool operator==(const RowId&) const = default;
};

/// The first line shown of each list.
struct Scroll {
    int devices = 0;
    int processes = 0;
    int page = 0;
};

/// All that the user has chosen.
struct State {
    Selection selection;
    bool readonly = false;
    bool replay = false;
    bool has_job = false; ///< only in a replay
    bool light = false;
    std::string host; ///< the one of several that is open; empty for this machine

    Panel focus = Panel::processes;
    bool maximized = false;
    Scroll scroll;

    int device_cursor = 0; ///< one past the last device is "Not seeing a GPU?"
    int selected_gpu = 0;
    std::set<int> unwatched;
    VisibleDevices asked_for; ///< by --gpu and --visible: the other slices of these GPUs are left out

    Plots plots = Plots::load;
    std::size_t window = 2;
    std::optional<Sample> paused; ///< the sample that stays on the screen

    int process_cursor = 0;
    std::optional<RowId> followed; ///< the cursor stays on this row when the order changes
    SortKey sort = SortKey::gpu_memory;
    bool reversed = false;
    bool tree = false;
    std::string filter;
    bool editing_filter = false;

    Page page = Page::none;
    Menu menu = Menu::none;
    int menu_cursor = 0;
    /// What the process page or the signal is about, as it was when it was chosen.
    Process subject;
    int subject_gpu = 0;

    Span message;             ///< in place of the key hints, until the next key
    std::string recording_to; ///< the file that the live monitor is recording to, if any

    [[nodiscard]] int plots_count() const { return static_cast<int>(has_job ? Plots::job : Plots::units) + 1; }
};

class Player;
struct ShownLines;

/// All that there is to show.
struct Data {
    const Sample& sample;
    const Timeline& timeline;
    const std::optional<HostFacts>& host_facts;
    const std::optional<std::vector<DeviceHolder>>& holders;
    const Player* replay = nullptr;       ///< null in the live monitor
    const Diagnosis* diagnosis = nullptr; ///< of the window; null until there is one
    const ShownLines* lines = nullptr;    ///< null unless the page "why" is open, and has a process to look at
    const RemoteHost* remote = nullptr;   ///< null unless the sample is another machine's

    /// Null unless there are steps to mark.
    [[nodiscard]] const StepIndex* steps() const;
};

} // namespace gpuscope::tui
