#include "gpu/drm/usage.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "host/memory_map.hpp"

namespace gpuscope::drm {
namespace {

/// ROCm and Level Zero open every card, and take a little memory on those that the program does not use.
constexpr double least_used_bytes = 8 * 0x1p20;

bool take_prefix(std::string_view& text, std::string_view prefix) {
    const bool has_it = text.starts_with(prefix);
    text.remove_prefix(has_it ? prefix.size() : 0);
    return has_it;
}

/// "12", "12 ns", "12 KiB" or "12 MiB".
double amount(std::string_view text) {
    const auto number = static_cast<double>(parse_number<std::uint64_t>(take_word(text)).value_or(0));
    const std::string_view unit = take_word(text);
    return number * (unit == "KiB" ? 0x1p10 : unit == "MiB" ? 0x1p20 : 1);
}

/// The sum over one process's clients.
struct Sum {
    Reading memory_bytes = Reason::unsupported;
    std::map<std::string_view, double> busy_shares; ///< by engine, since the reading before
    bool has_rate = false;
    bool computes = false;
    bool draws = false;
};

} // namespace

Usage::Client Usage::parse(std::string_view fdinfo, Instant time) const {
    Client client;
    std::map<std::string_view, double> regions;
    for (std::string_view line : split(fdinfo, '\n')) {
        std::string_view key = take_until(line, ':');
        if (take_prefix(key, "drm-engine-capacity-")) {
            client.engines[std::string(key)].count = std::max(amount(line), 1.0);
        } else if (take_prefix(key, "drm-engine-")) {
            Engine& engine = client.engines[std::string(key)];
            engine.busy = amount(line);
            engine.elapsed = 1e9 * to_seconds(time.time_since_epoch());
        } else if (take_prefix(key, "drm-cycles-")) {
            client.engines[std::string(key)].busy = amount(line);
        } else if (take_prefix(key, "drm-total-cycles-")) {
            client.engines[std::string(key)].elapsed = amount(line);
        } else if (take_prefix(key, "drm-resident-") || take_prefix(key, "drm-memory-")) {
            regions[key] = amount(line); // Newer kernels give the same figure under both names.
        }
    }
    for (const auto& [region, bytes] : regions) {
        const bool is_on_card = region.starts_with("vram") || region.starts_with("local");
        const bool is_on_host = region == "gtt" || region.starts_with("system");
        add_known(client.memory_bytes, is_on_card || (shares_host_memory_ && is_on_host) ? bytes : 0);
    }
    return client;
}

std::map<std::string, Usage::Client> Usage::read_clients(const std::vector<OpenNode>& nodes, Instant time) const {
    std::map<std::string, Client> clients;
    for (const OpenNode& open : nodes) {
        if (!open.node.starts_with("/dev/dri/") || std::ranges::count(foreign_nodes_, open.node) > 0) {
            continue;
        }
        const std::string fdinfo = read_value(root_.process(open.pid, "fdinfo/" + open.fd));
        if (value_of(fdinfo, "drm-pdev:") != card_.pci_address) {
            continue;
        }
        const std::string id(value_of(fdinfo, "drm-client-id:").value_or(""));
        // A worker inherits a render node from the process that opened it. A display server is given the other kind of
        // node by systemd, which keeps a copy.
        if (!clients.contains(id) || !contains(open.node, "render")) {
            clients[id] = parse(fdinfo, time);
            clients[id].pid = open.pid;
        }
    }
    return clients;
}

std::vector<Process> Usage::read(const std::vector<OpenNode>& nodes, Instant time) {
    std::map<std::string, Client> clients = read_clients(nodes, time);
    std::map<int, Sum> sums;
    for (auto& [id, client] : clients) {
        Sum& sum = sums[client.pid];
        add_known(sum.memory_bytes, client.memory_bytes);
        const auto earlier = before_.find(id);
        sum.has_rate = sum.has_rate || earlier != before_.end();
        // Older Intel chips compute on the engine that also draws, so only the program's libraries tell which it does.
        client.has_level_zero =
            earlier != before_.end()
                ? earlier->second.has_level_zero
                : card_.vendor == Vendor::intel &&
                      read_memory_map(root_.process(client.pid, "maps")).frameworks.has(Framework::level_zero);
        for (auto& [name, engine] : client.engines) {
            const bool computes =
                is_one_of(name, "compute ccs") || (client.has_level_zero && is_one_of(name, "render rcs"));
            sum.computes = sum.computes || (engine.busy > 0 && computes);
            sum.draws = sum.draws || (engine.busy > 0 && !computes && !is_one_of(name, "dma copy bcs"));
            const auto last = earlier != before_.end() ? find_value(earlier->second.engines, name) : std::nullopt;
            if (last && engine.elapsed > last->elapsed) {
                engine.busy = std::max(engine.busy, last->busy); // The kernel's count may go back for a moment.
                sum.busy_shares[name] += (engine.busy - last->busy) / (engine.elapsed - last->elapsed) / engine.count;
            } else if (!last && earlier != before_.end() && engine.busy > 0) {
                sum.has_rate = false; // amdgpu leaves an engine out until it has been used.
            }
        }
    }
    std::vector<Process> processes;
    for (const auto& [pid, sum] : sums) {
        if (!sum.computes && !sum.draws && sum.memory_bytes.value_or(0) < least_used_bytes) {
            continue;
        }
        const auto has_rocm = [&](const OpenNode& open) { return open.pid == pid && open.node == "/dev/kfd"; };
        const bool uses_rocm = std::ranges::any_of(nodes, has_rocm);
        // A program that has only filled an Intel card's memory is loading a model. One that draws does so at once.
        const bool computes =
            sum.computes || uses_rocm || (!sum.draws && card_.vendor == Vendor::intel && !shares_host_memory_);
        Process& process =
            processes.emplace_back(Process{.pid = pid, .compute = computes, .graphics = sum.draws || !computes});
        double busiest = 0;
        for (const auto& [name, share] : sum.busy_shares) {
            busiest = std::max(busiest, share);
        }
        process.readings["memory_bytes"] = sum.memory_bytes;
        // The kernel does not time ROCm's queues.
        process.readings["utilization_percent"] = uses_rocm      ? Reason::unsupported
                                                  : sum.has_rate ? Reading(100 * std::min(busiest, 1.0))
                                                                 : Reason::not_read;
    }
    before_ = std::move(clients);
    return processes;
}

} // namespace gpuscope::drm
