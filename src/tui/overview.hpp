#pragma once

// The screen of several hosts: pure functions from its state and the hosts to cells.

#include <span>

#include "present/document/shown_hosts.hpp"
#include "tui/frame.hpp"

namespace gpuscope::tui {

enum class List : std::uint8_t { hosts, users, processes };
inline constexpr std::size_t list_count = 3;

/// What the user has chosen on this screen, beyond the filter, pause, page and theme of a State.
struct OverviewState {
    List focus = List::hosts;
    std::array<int, list_count> cursors{};
    std::array<int, list_count> scrolls{};
    std::optional<bool> with_gpus; ///< Until the user chooses, the GPUs have rows if all fit.
    bool paused = false;
};

/// The tables, which are made again only when the hosts or the user's choices change.
struct Overview {
    std::string headline;
    std::string time;
    std::array<doc::Table, list_count> tables;
    std::vector<doc::Note> notes;
    bool with_gpus = false;
};

Overview make_overview(std::span<const HostView> hosts, Size size, const State& state, const OverviewState& chosen);

/// Brings the cursors and the scrolling of `chosen` into range.
Frame draw_overview(Size size, const Overview& overview, const State& state, OverviewState& chosen);

/// A host, and a GPU on it if the row is about one.
struct RowTarget {
    std::string host;
    std::optional<int> gpu;
};

/// None for a row of the users.
std::optional<RowTarget> target_of(const Overview& overview, List list, int row);

} // namespace gpuscope::tui
