#include "store/gpu_state.hpp"

#include <type_traits>

#include <boost/pfr/core_name.hpp>
#include <nlohmann/json.hpp>

namespace gpuscope::store {
namespace {

using Json = nlohmann::json;

// Each type names its members once, for both directions. The names are part of the format.

void each(Slice& m, const auto& visit) {
    visit("index", m.index);
    visit("uuid", m.uuid);
    visit("profile", m.profile);
    visit("gpu_instance", m.gpu_instance);
    visit("compute_instance", m.compute_instance);
    visit("memory_used_bytes", m.memory_used_bytes);
    visit("memory_total_bytes", m.memory_total_bytes);
}

void each(PerMetric<GpuMetric, Reason>& reasons, const auto& visit) {
    for (const GpuMetric metric : GpuMetric::all()) {
        visit(std::string(metric.info().name), reasons[metric]);
    }
}

void each(GpuState& m, const auto& visit) {
    visit("status", m.status);
    visit("problem", m.problem.cause);
    visit("remedy", m.problem.remedy);
    visit("unknown", m.reasons);
    visit("processes_unknown", m.processes_unknown);
    visit("xids_unknown", m.xids_unknown);
    visit("mig", m.mig);
    visit("slices", m.slices);
    visit("memory_shared_with_host", m.memory_shared_with_host);
}

/// Properties, and the structs in it, are stored whole under the names of their members. A test pins those.
void each(auto& m, const auto& visit) {
    boost::pfr::for_each_field_with_name(
        m, [&](std::string_view name, auto& member) { visit(std::string(name), member); });
}

/// An enumeration is stored by name: these are the names of its values, in order.
template <class Enum> std::vector<std::string_view> names() {
    if constexpr (std::is_same_v<Enum, GpuStatus>) {
        return {"ok", "lost", "stale", "asleep"};
    } else if constexpr (std::is_same_v<Enum, ComputeMode>) {
        return {"unknown", "shared", "exclusive_thread", "prohibited", "exclusive_process"};
    } else if constexpr (std::is_same_v<Enum, PciePath>) {
        return {"unknown", "same_board", "one_switch", "several_switches", "host_bridge", "numa_node", "system"};
    } else {
        std::vector<std::string_view> ids;
        for (int i = 0; i <= static_cast<int>(Reason::not_recorded); ++i) {
            ids.push_back(reason_id(static_cast<Reason>(i)));
        }
        return ids;
    }
}

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;
template <class T>
concept List = !Plain<T> && requires(T list) { list.emplace_back(); };

template <class T> Json written(const T& value) {
    if constexpr (Plain<T>) {
        return value;
    } else if constexpr (std::is_enum_v<T>) {
        return names<T>().at(static_cast<std::size_t>(value));
    } else if constexpr (std::is_same_v<T, Reading>) {
        return value.known() ? Json(value.value()) : written(value.reason());
    } else if constexpr (List<T>) {
        Json list = Json::array();
        for (const auto& item : value) {
            list.push_back(written(item));
        }
        return list;
    } else {
        Json object = Json::object();
        T copy = value; // `each` also serves reading, and so takes no constant.
        each(copy, [&](const std::string& name, const auto& member) { object[name] = written(member); });
        return object;
    }
}

template <class T> void read(const Json& json, T& value) {
    if constexpr (Plain<T>) {
        if (json.type() == Json(value).type() || (std::is_same_v<T, int> && json.is_number_unsigned())) {
            json.get_to(value);
        }
    } else if constexpr (std::is_enum_v<T>) {
        const auto known = names<T>();
        const auto found = std::ranges::find(known, json.is_string() ? json.get<std::string>() : "");
        value = found == known.end() ? value : static_cast<T>(found - known.begin());
    } else if constexpr (std::is_same_v<T, Reading>) {
        Reason reason = Reason::not_recorded;
        read(json, reason);
        const bool sane = json.is_number() && std::abs(json.get<double>()) <= most_bytes;
        value = sane ? Reading(json.get<double>()) : reason;
    } else if constexpr (List<T>) {
        for (const Json& item : json.is_array() ? json : Json::array()) {
            read(item, value.emplace_back());
        }
    } else {
        each(value, [&](const std::string& name, auto& member) {
            if (json.contains(name)) {
                read(json[name], member);
            }
        });
    }
}

/// The members that a GpuState and a GpuSample have alike.
auto alike_members(auto& gpu) {
    return std::tie(gpu.status, gpu.problem, gpu.processes_unknown, gpu.xids_unknown, gpu.mig,
                    gpu.memory_shared_with_host);
}

std::string text_of(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <class T> T parsed(std::string_view text) {
    T value;
    read(Json::parse(text, nullptr, false), value);
    return value;
}

} // namespace

bool GpuState::update(const GpuSample& gpu) {
    bool changed = false;
    const auto take = [&](auto&& ours, const auto& theirs) {
        if (!(ours == theirs)) {
            ours = theirs;
            changed = true;
        }
    };
    for (std::size_t i = 0; i < GpuMetric::count; ++i) {
        if (const Reading reading = gpu.readings.items()[i]; !reading.known()) {
            take(reasons.items()[i], reading.reason());
        }
    }
    take(alike_members(*this), alike_members(gpu));
    std::vector<Slice> layout = gpu.slices;
    for (Slice& slice : layout) {
        slice.sm_active_percent = {}; // It changes all the time, and has a table of its own.
    }
    take(slices, layout);
    return changed;
}

void GpuState::apply(GpuSample& gpu) const {
    std::ranges::copy(reasons.items(), gpu.readings.items().begin());
    alike_members(gpu) = alike_members(*this);
    gpu.slices = slices;
}

std::string state_json(const GpuState& state) {
    Json json = written(state);
    Json& unknown = json["unknown"];
    for (auto reason = unknown.begin(); reason != unknown.end();) {
        reason = *reason == reason_id(Reason::not_recorded) ? unknown.erase(reason) : std::next(reason);
    }
    return text_of(json);
}

GpuState parse_state(std::string_view json) {
    auto state = parsed<GpuState>(json);
    std::ranges::replace(state.reasons.items(), Reason::none, Reason::not_recorded);
    if (state.problem.cause == early_unreached_cause) {
        state.status = GpuStatus::stale;
    }
    return state;
}

std::string properties_json(const Properties& properties) {
    return text_of(written(properties));
}

Properties parse_properties(std::string_view json) {
    return parsed<Properties>(json);
}

} // namespace gpuscope::store
