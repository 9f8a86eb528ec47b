#include "remote/description.hpp"

#include <algorithm>
#include <cmath>

#include <boost/pfr.hpp>
#include <nlohmann/json.hpp>

namespace gpuscope::remote {
namespace {

using Json = nlohmann::json;

constexpr std::size_t longest_sent_text = 1000;
/// Of any list but that of a GPU's processes.
constexpr std::size_t most_sent_items = 256;

template <class T, class Wanted>
concept Is = std::same_as<std::remove_const_t<T>, Wanted>;

// Each `each_field` calls visit(key, member) for the members that travel. The keys are part of the format.

void each_field(Is<Sample> auto& sample, const auto& visit) {
    visit("driver", sample.driver);
    visit("failure", sample.failure);
    visit("gpus", sample.gpus);
    visit("cuda", sample.cuda);
    visit("events", sample.events);
}

void each_field(Is<GpuSample> auto& gpu, const auto& visit) {
    visit("index", gpu.device.index);
    visit("uuid", gpu.device.uuid);
    visit("name", gpu.device.name);
    visit("pci_address", gpu.device.pci_address);
    visit("vendor", gpu.device.vendor);
    visit("integrated", gpu.device.integrated);
    visit("runtime_indices", gpu.device.runtime_indices);
    visit("status", gpu.status);
    visit("problem", gpu.problem);
    visit("silent_since", gpu.silent_since);
    visit("processes", gpu.processes);
    visit("processes_unknown", gpu.processes_unknown);
    visit("xids_unknown", gpu.xids_unknown);
    visit("mig", gpu.mig);
    visit("slices", gpu.slices);
    visit("memory_shared_with_host", gpu.memory_shared_with_host);
    visit("energy_estimated", gpu.energy_estimated);
    visit("dropped_readings", gpu.dropped_readings);
    visit("properties", gpu.properties);
}

void each_field(Is<Process> auto& process, const auto& visit) {
    visit("pid", process.pid);
    visit("compute", process.compute);
    visit("graphics", process.graphics);
    visit("mps_client", process.mps_client);
    visit("slice", process.slice);
    visit("identity", process.identity);
}

void each_field(Is<ProcessIdentity> auto& who, const auto& visit) {
    visit("pid", who.key.pid);
    visit("start_ticks", who.key.start_ticks);
    visit("name", who.name);
    visit("command", who.command);
    visit("uid", who.uid);
    visit("user", who.user);
    visit("container", who.container);
    visit("container_name", who.container_name);
    visit("pod", who.pod);
    visit("namespace", who.pod_namespace);
    visit("jupyterhub_user", who.jupyterhub_user);
    visit("slurm_job", who.slurm_job);
    visit("ancestors", who.ancestors);
    visit("frameworks", who.frameworks);
    visit("rank", who.rank);
}

/// A struct that has no list above travels whole, under the names of its members. A test keeps those from changing.
template <class T> void visit_members(T& value, const auto& visit) {
    if constexpr (requires { each_field(value, [](std::string_view, auto&) {}); }) {
        each_field(value, visit);
    } else {
        boost::pfr::for_each_field(value, [&](auto& member, auto place) {
            visit(boost::pfr::get_name<decltype(place)::value, std::remove_const_t<T>>(), member);
        });
    }
}

// These travel as their numbers, so a new value needs a new format.
constexpr auto last_value(GpuStatus /*any*/) {
    return GpuStatus::asleep;
}
constexpr auto last_value(Vendor /*any*/) {
    return Vendor::intel;
}
constexpr auto last_value(EventKind /*any*/) {
    return EventKind::recovered;
}
constexpr auto last_value(ComputeMode /*any*/) {
    return ComputeMode::exclusive_process;
}
constexpr auto last_value(PciePath /*any*/) {
    return PciePath::system;
}

template <class T>
concept MayBeMissing = requires(T value) { *value; };

struct JsonWriter {
    Instant time;

    static Json of(const std::string& text) { return text.substr(0, longest_sent_text); }
    static Json of(Reason reason) { return reason_id(reason); }
    static Json of(Reading reading) { return reading.known() ? Json(reading.value()) : of(reading.reason()); }
    static Json of(Frameworks frameworks) { return frameworks.text(); }
    [[nodiscard]] Json of(Instant then) const { return to_seconds(time - then); }

    template <class T> [[nodiscard]] Json of(const T& value) const {
        Json out;
        if constexpr (std::is_scalar_v<T>) {
            out = value;
        } else if constexpr (MayBeMissing<T>) {
            out = value ? of(*value) : Json();
        } else if constexpr (std::ranges::range<T>) {
            std::ranges::for_each(value, [&](const auto& item) { out.push_back(of(item)); });
        } else {
            visit_members(value, [&](std::string_view key, const auto& member) {
                if (Json part = of(member); !part.is_null() && part != Json("")) {
                    out[key] = std::move(part);
                }
            });
        }
        return out;
    }
};

void demand(bool holds) {
    if (!holds) {
        throw std::invalid_argument("not a description");
    }
}

/// A value of the wrong type, or out of range, throws.
struct JsonReader {
    Instant time;

    static void read(const Json& in, std::string& text) {
        text = in.get<std::string_view>().substr(0, longest_sent_text);
    }
    static void read(const Json& in, bool& flag) { flag = in.get<bool>(); }
    static void read(const Json& in, Reason& reason) { reason = parse_reason(in.get<std::string_view>()); }
    static void read(const Json& in, Frameworks& found) { found = Frameworks::parse(in.get<std::string_view>()); }
    void read(const Json& in, Instant& then) const { then = time_before(time, in.get<double>()); }
    static void read(const Json& in, Reading& reading) {
        if (in.is_number()) {
            reading = std::abs(in.get<double>()) <= most_bytes ? Reading(in.get<double>()) : Reason::implausible;
        } else {
            reading = std::max(parse_reason(in.get<std::string_view>()), Reason::not_read);
        }
    }

    template <class T> void read(const Json& in, std::optional<T>& value) const { read(in, value.emplace()); }
    template <class T> void read(const Json& in, std::shared_ptr<const T>& value) const {
        const auto made = std::make_shared<T>();
        read(in, *made);
        value = made;
    }

    template <class T> void read(const Json& in, T& value) const {
        if constexpr (std::is_enum_v<T>) {
            value = static_cast<T>(whole_number(in, static_cast<std::uint64_t>(last_value(value))));
        } else if constexpr (std::is_integral_v<T>) {
            value = static_cast<T>(whole_number(in, std::numeric_limits<T>::max()));
        } else if constexpr (std::ranges::range<T>) {
            if constexpr (requires { value.resize(0); }) {
                value.resize(std::min(in.size(), Is<T, std::vector<Process>> ? most_processes : most_sent_items));
            }
            demand(in.size() == value.size());
            for (std::size_t i = 0; i < value.size(); ++i) {
                read(in.at(i), value[i]);
            }
        } else {
            demand(in.is_object() || in.is_null());
            visit_members(value, [&](std::string_view key, auto& member) {
                if (const auto found = in.find(key); found != in.end()) {
                    read(*found, member);
                }
            });
        }
    }

    static std::uint64_t whole_number(const Json& in, std::uint64_t most) {
        demand(in.is_number_unsigned() && in.get<std::uint64_t>() <= most);
        return in.get<std::uint64_t>();
    }
};

bool keeps_the_rules(const Sample& sample) {
    std::size_t processes = 0;
    int last_index = -1;
    for (const GpuSample& gpu : sample.gpus) {
        processes += gpu.processes.size();
        if (gpu.device.index <= std::exchange(last_index, gpu.device.index) ||
            std::cmp_greater_equal(last_index, most_gpus) || !is_plain_uuid(gpu.device.uuid) ||
            !std::ranges::all_of(gpu.slices, is_plain_uuid, &Slice::uuid)) {
            return false;
        }
    }
    return processes <= most_processes && sample.events.size() <= most_sample_events &&
           (!sample.cuda || sample.cuda->failure || !(sample.cuda->refused || sample.cuda->not_ready));
}

} // namespace

void limit_processes(Sample& sample) {
    std::size_t room = most_processes;
    for (GpuSample& gpu : sample.gpus) {
        if (gpu.processes.size() > room) {
            gpu.processes.resize(room);
            gpu.processes_unknown = Reason::not_recorded;
        }
        room -= gpu.processes.size();
    }
}

std::string description_text(const Sample& sample) {
    return JsonWriter{sample.time}.of(sample).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::optional<Sample> parse_description(std::string_view text, Instant time) {
    Sample sample;
    try {
        JsonReader{time}.read(Json::parse(text), sample);
    } catch (const std::exception&) {
        return std::nullopt;
    }
    return keeps_the_rules(sample) ? std::optional(std::move(sample)) : std::nullopt;
}

bool is_plain_uuid(std::string_view text) {
    return !text.starts_with('-') && std::ranges::all_of(text, [](unsigned char c) {
        return c < 0x80 && (std::isalnum(c) != 0 || c == '-' || c == '/');
    });
}

Instant time_before(Instant time, double age) {
    constexpr double oldest_seconds = 1e8;
    return time - from_seconds(age > 0 ? std::min(age, oldest_seconds) : 0);
}

Reason parse_reason(std::string_view id) {
    for (int number = 0; number <= static_cast<int>(Reason::not_recorded); ++number) {
        if (reason_id(static_cast<Reason>(number)) == id) {
            return static_cast<Reason>(number);
        }
    }
    return Reason::unsupported;
}

} // namespace gpuscope::remote
