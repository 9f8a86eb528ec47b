#include "present/json/hang_json.hpp"

#include "diagnosis/hangs/hang.hpp"
#include "present/json/lines_json.hpp"

namespace gpuscope::json {
namespace {

constexpr auto doing_ids = std::to_array<std::string_view>(
    {"collective", "gpu", "native", "computes", "sleeps", "polls", "waits", "ended", "unrecorded"});
constexpr auto wait_kind_ids = std::to_array<std::string_view>(
    {"unknown", "file-lock", "socket", "listener", "pipe", "file", "child", "timer", "lock", "signal"});

Json wait_json(const Hang::Stop& stop) {
    const Wait& wait = stop.wait;
    if (wait.kind == Wait::Kind::unknown && !wait.other_has_ended) {
        return {};
    }
    return {{"kind", wait_kind_ids.at(static_cast<std::size_t>(wait.kind))},
            {"object", text(wait.object)},
            {"mount", text(wait.mount)},
            {"other_pid", wait.other_pid != 0 ? Json(wait.other_pid) : Json()},
            {"other_name", text(wait.other_name)},
            {"other_rank", optional(stop.other_rank)},
            {"other_has_ended", wait.other_has_ended},
            {"timer_seconds", wait.timer > 0s ? number(to_seconds(wait.timer)) : Json()}};
}

Json stop_json(const Hang::Stop& stop) {
    return {{"pid", stop.thread.pid != 0 ? Json(stop.thread.pid) : Json()},
            {"rank", optional(stop.thread.rank)},
            {"doing", doing_ids.at(static_cast<std::size_t>(stop.doing))},
            {"location", location_json(stop.line)},
            {"call", text(stop.call)},
            {"waits_on", wait_json(stop)}};
}

} // namespace

Json hang_json(const Finding& finding) {
    const auto* const fact = std::get_if<std::shared_ptr<const Hang>>(finding.facts.find("hang"));
    if (fact == nullptr) {
        return {};
    }
    const Hang& hang = **fact;
    const auto group_json = [](const Hang::Group& group) {
        return merged({{"ranks", group.ranks}, {"pids", group.pids}}, stop_json(group.first));
    };
    return {{"groups", array_of(hang.groups, group_json)},
            {"left_out", hang.left_out},
            {"behind", hang.behind ? stop_json(*hang.behind) : Json()}};
}

} // namespace gpuscope::json
