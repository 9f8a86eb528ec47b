#include "tui/rows.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "present/wording/labels.hpp"

namespace gpuscope::tui {
namespace {

bool is_left_out(const State& state, int gpu_index, std::optional<int> slice) {
    return state.asked_for.includes({gpu_index}) && !state.asked_for.includes({gpu_index, slice});
}

struct SortValue {
    Reading number = 0.0;
    std::string text;
};

SortValue sort_value(const ProcessRow& row, SortKey key) {
    const Process& process = *row.process;
    const Reading named = process.identity ? Reading(0.0) : Reason::not_visible;
    switch (key) {
    case SortKey::gpu:
        return {row.id.gpu_index};
    case SortKey::pid:
        return {process.pid};
    case SortKey::user:
        return {named, process_user(process).text};
    case SortKey::type:
        return {0.0, std::string(process.type())};
    case SortKey::gpu_memory:
        return {process.readings["memory_bytes"]};
    case SortKey::gpu_utilization:
        return {process.readings["utilization_percent"]};
    case SortKey::cpu:
        return {process.readings["cpu_percent"]};
    case SortKey::host_memory:
        return {process.readings["host_memory_bytes"]};
    case SortKey::elapsed:
        return {process.readings["elapsed_seconds"]};
    case SortKey::name:
        break;
    }
    return {named, lower_case(process_name(process).text)};
}

/// Unknown values come last in either direction.
void sort_rows(std::vector<ProcessRow>& rows, const State& state) {
    const bool downwards = sorts_downwards(state.sort) != state.reversed;
    auto order = transformed(rows, [&](const ProcessRow& row) { return std::pair(sort_value(row, state.sort), &row); });
    const auto comes_first = [&](const SortValue& a, const SortValue& b) {
        if (!a.number.known() || !b.number.known()) {
            return a.number.known();
        }
        const auto relation =
            a.number.value() != b.number.value() ? a.number.value() <=> b.number.value() : a.text <=> b.text;
        return downwards ? relation > 0 : relation < 0;
    };
    std::ranges::stable_sort(order, comes_first, &std::pair<SortValue, const ProcessRow*>::first);
    rows = transformed(order, [](const auto& each) { return *each.second; });
}

/// Puts the rows under their ancestors. Siblings keep the order of their first rows.
class Tree {
public:
    explicit Tree(const std::vector<ProcessRow>& rows) {
        for (const ProcessRow& row : rows) {
            int parent = root;
            if (row.process->identity) {
                for (const Ancestor& ancestor : std::views::reverse(row.process->identity->ancestors)) {
                    link(parent, ancestor.pid).name = ancestor.name;
                    parent = ancestor.pid;
                }
            }
            link(parent, row.process->pid).rows.push_back(row);
        }
    }

    [[nodiscard]] std::vector<ProcessRow> flatten() {
        std::vector<ProcessRow> rows;
        for (const int pid : nodes_[root].children) {
            add_subtree(pid, "", "", rows);
        }
        return rows;
    }

private:
    static constexpr int root = 0;

    struct Node {
        std::string_view name;
        std::vector<ProcessRow> rows;
        std::vector<int> children;
    };

    /// `branch` comes before the process's own name, and `trunk` before its children's branches.
    void add_subtree(int pid, const std::string& branch, const std::string& trunk, std::vector<ProcessRow>& rows) {
        Node& node = nodes_[pid];
        if (node.rows.empty()) {
            node.rows.push_back({.id = {.kind = RowId::Kind::ancestor, .process = {pid}}, .ancestor_name = node.name});
        }
        for (ProcessRow& row : node.rows) {
            rows.emplace_back(std::move(row)).branches = branch;
        }
        for (const int child : node.children) {
            const bool last = child == node.children.back();
            add_subtree(child, trunk + (last ? "└ " : "├ "), trunk + (last ? "  " : "│ "), rows);
        }
    }

    Node& link(int parent, int pid) {
        const auto [node, is_new] = nodes_.try_emplace(pid);
        if (is_new) {
            nodes_[parent].children.push_back(pid);
        }
        return node->second;
    }

    std::map<int, Node> nodes_;
};

} // namespace

std::vector<DeviceRow> device_rows(const State& state, const Sample& sample) {
    std::vector<DeviceRow> rows;
    for (const GpuSample& gpu : sample.gpus) {
        rows.push_back({&gpu});
        if (!state.unwatched.contains(gpu.device.index)) {
            for (const Slice& slice : gpu.slices) {
                if (!is_left_out(state, gpu.device.index, slice.index)) {
                    rows.push_back({&gpu, &slice});
                }
            }
        }
    }
    return rows;
}

std::vector<const GpuSample*> watched_gpus(const State& state, const Sample& sample) {
    auto gpus = transformed(sample.gpus, [](const GpuSample& gpu) { return &gpu; });
    std::erase_if(gpus, [&](const GpuSample* gpu) { return state.unwatched.contains(gpu->device.index); });
    return gpus;
}

std::vector<ProcessRow> process_rows(const State& state, const Sample& sample) {
    const std::string filter = lower_case(state.filter);
    const std::vector<const GpuSample*> gpus = watched_gpus(state, sample);
    std::vector<ProcessRow> rows;
    for (const GpuSample* gpu : gpus) {
        for (const Process& process : gpu->processes) {
            if (state.selection.includes(process) && process_matches(process, filter) &&
                !is_left_out(state, gpu->device.index, process.slice)) {
                rows.push_back(
                    {.id = {RowId::Kind::process, gpu->device.index, process.key()}, .gpu = gpu, .process = &process});
            }
        }
    }
    sort_rows(rows, state);
    if (state.tree) {
        rows = Tree(rows).flatten();
    }
    for (const GpuSample* gpu : gpus) {
        if (has_unattributed_memory(*gpu) && !state.selection.filters_processes() &&
            contains("(unattributed)", filter)) {
            rows.push_back({.id = {RowId::Kind::unattributed, gpu->device.index}, .gpu = gpu});
        }
    }
    return rows;
}

int cursor_in(const std::vector<ProcessRow>& rows, const State& state) {
    const auto followed = std::ranges::find_if(rows, [&](const ProcessRow& row) { return row.id == state.followed; });
    const auto at = followed != rows.end() ? followed - rows.begin()
                                           : std::min<std::ptrdiff_t>(state.process_cursor, std::ssize(rows) - 1);
    return std::max(static_cast<int>(at), 0);
}

} // namespace gpuscope::tui
