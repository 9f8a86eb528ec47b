#include "present/json/lines_json.hpp"

namespace gpuscope::json {
namespace {

Json position_json(const Frame& frame) {
    return {{"file", text(frame.file)},
            {"line", frame.line > 0 ? Json(frame.line) : Json()},
            {"function", text(frame.function)}};
}

Json inner_frame_json(const Frame& frame) {
    return merged(position_json(frame), {{"module", text(frame.library.empty() ? frame.module() : frame.library)}});
}

Json hotspot_json(const Hotspot& hotspot) {
    return merged(line_json(hotspot.place),
                  {{"inside", array_of(hotspot.inside, inner_frame_json)},
                   {"library_function", text(hotspot.library_function)},
                   {"seconds", number(hotspot.seconds)},
                   {"category", info_of(hotspot.category).id},
                   {"basis", basis_json(hotspot.basis)},
                   {"state", hotspot.state == ThreadState::unknown ? Json() : Json(thread_state_id(hotspot.state))},
                   {"pid", hotspot.pid > 0 ? Json(hotspot.pid) : Json()},
                   {"rank", optional(hotspot.rank)},
                   {"awaited_at", location_json(hotspot.awaited_at)},
                   {"cause", text(hotspot.cause)}});
}

} // namespace

Json basis_json(Basis basis) {
    constexpr std::array<std::string_view, 3> ids{"inferred", "sampled", "measured"};
    return ids.at(static_cast<std::size_t>(basis));
}

Json line_json(const Frame& frame) {
    return merged(position_json(frame), {{"code", text(frame.code)}});
}

Json location_json(const std::optional<Frame>& frame) {
    return frame ? line_json(*frame) : Json();
}

Json hotspots_json(const std::vector<Hotspot>& hotspots) {
    return array_of(hotspots, hotspot_json);
}

Json imports_json(const Profile* profile) {
    return profile == nullptr ? Json::array() : array_of(profile->imports, [](const ImportCost& each) {
        return Json{{"module", each.module}, {"seconds", number(each.seconds)}};
    });
}

} // namespace gpuscope::json
