#pragma once

// What the terminal, the page and the JSON show of several hosts. It points into their samples.

#include <set>
#include <span>

#include "model/remote_host.hpp"
#include "model/selection.hpp"
#include "present/document/blocks.hpp"

namespace gpuscope {

struct Assessment;
struct Diagnosis;

/// The time that the verdicts of several hosts are about, and how often they are renewed.
inline constexpr Duration host_verdict_window = 60s;
inline constexpr Duration host_verdict_period = 5s;

struct HostView {
    const RemoteHost* host = nullptr;
    const Diagnosis* diagnosis = nullptr; ///< null where there is none, as in a snapshot
};

struct ShownGpu {
    const GpuSample* gpu = nullptr;
    std::vector<const Process*> processes;
    bool is_free = false; ///< as `pick` judges it, with all its processes
    const Assessment* assessment = nullptr;
    doc::Cell state; ///< the first that applies of: a fault, "stalled", "free", its verdict and "in use"
};

struct ShownHost {
    const RemoteHost* host = nullptr;
    std::vector<ShownGpu> gpus; ///< none unless it is up
};

doc::Cell state_badge(std::string text, Tone tone, std::string explanation);

/// `selection` without the GPUs that this host does not have. None if that leaves none of those that were named.
std::optional<Selection> selection_on_host(Selection selection, const Sample& sample);

/// `filter` is text to look for in the names of hosts, GPUs, states and processes. A host that has none is left out.
std::vector<ShownHost> shown_hosts(std::span<const HostView> views, const Selection& selection,
                                   std::string_view filter = "");

/// With only the GPUs and processes that are shown. Its GPUs bear the name of the host.
Sample shown_sample(const ShownHost& host);

/// What one user, pod or container holds. Programs that only draw, such as a desktop, do not count.
struct UserTotal {
    std::string name;
    std::vector<std::string_view> hosts;
    std::set<const GpuSample*> gpus;
    Reading memory_bytes = 0.0; ///< unknown if that of any process is
};

/// Whoever has the most GPUs comes first.
std::vector<UserTotal> user_totals(std::span<const ShownHost> hosts);

} // namespace gpuscope
