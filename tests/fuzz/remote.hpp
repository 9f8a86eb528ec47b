#pragma once

// The input is what a host prints. A blank line stands for a second that passes. A section named "hosts" is a list for
// --hosts instead.

#include "diagnosis/window_diagnosis.hpp"
#include "fuzz/promises.hpp"
#include "health/pick.hpp"
#include "model/timeline.hpp"
#include "present/json/api_json.hpp"
#include "present/json/hosts_json.hpp"
#include "present/terminal/hosts_text.hpp"
#include "remote/host_list.hpp"
#include "remote/session.hpp"

namespace gpuscope::test::fuzz {

inline std::size_t run_host_list(std::string_view list) {
    std::vector<std::string> hosts;
    if (list.starts_with('@') || !remote::add_hosts(list, hosts)) {
        return 0;
    }
    require(hosts.size() <= remote::most_hosts, "the list is bounded");
    for (const std::string& host : hosts) {
        require(!host.empty() && !host.starts_with('-') && !contains(host, "@-") &&
                    host.find_first_of(" \t\n\"'`$\\;&|<>(){}[]*?!#~%") == std::string::npos,
                "a name is no option, and means nothing to a shell");
    }
    return hosts.size();
}

/// Shows it in every way that a host can be shown.
inline void check_shown(const RemoteHost& host, const Diagnosis& diagnosis) {
    const HostView view{&host, &diagnosis};
    const std::vector<ShownHost> shown = shown_hosts({&view, 1}, {});
    TextLines out(80);
    write_hosts(out, shown, true);
    write_brief_hosts(out, shown);
    const std::string text = out.to_text(false);
    for (const std::string_view line : split(text, '\n')) {
        require_printable(" " + std::string(line.substr(0, 4000)));
    }
    require(!hosts_json(shown, 0s).empty() && !hosts_document_json(shown, true).empty() &&
                !api::properties_json(host.sample, selected_devices({}, host.sample).value(), {}).empty(),
            "it can be written as JSON");
    for (const Picked& gpu : pick_gpus(host.sample, {}).value_or(std::vector<Picked>())) {
        require(gpu.id.find_first_of(" \n,;$`'\"") == std::string::npos, "what `pick` prints is one plain word");
    }
}

inline std::size_t run_remote(std::string_view input) {
    if (constexpr std::string_view opening = "==> hosts\n"; input.starts_with(opening)) {
        return run_host_list(input.substr(opening.size()));
    }
    RemoteHost host{.name = "node1", .status = HostStatus::up};
    remote::Session session(1s);
    Timeline timeline(1s);
    WindowDiagnosis window(1s);
    std::size_t samples = 0;
    for (Instant time(1000s); !input.empty(); time += 1s) {
        const std::string_view part = input.substr(0, std::min(input.find("\n\n"), input.size()) + 2);
        input.remove_prefix(part.size());
        const auto has_sample = session.take(part, time, host);
        if (!has_sample) {
            require_explained(has_sample.error());
            break;
        }
        if (!*has_sample) {
            continue;
        }
        ++samples;
        require_in_range(host.sample.host);
        for (const GpuSample& gpu : host.sample.gpus) {
            require_in_range(gpu.readings);
            require(gpu.read_at.value_or(time) <= time, "no reading is from the future");
            std::ranges::for_each(gpu.processes, [](const Process& each) { require_in_range(each.readings); });
        }
        timeline.add(host.sample);
        window.add(host.sample);
    }
    if (samples > 0) {
        check_shown(host, window.diagnose(host.sample.time, host_verdict_window));
    }
    return samples;
}

} // namespace gpuscope::test::fuzz
