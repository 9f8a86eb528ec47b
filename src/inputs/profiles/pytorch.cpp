// The JSON that torch.profiler writes, which is Chrome's trace format.

#include <cmath>

#include <boost/json/basic_parser_impl.hpp>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/profiles/collection.hpp"
#include "platform/input_file.hpp"

namespace gpuscope::profiles {
namespace {

constexpr std::uint64_t most_json_bytes = std::uint64_t{64} << 30U;
constexpr std::size_t deepest_json = 64;

/// Before PyTorch 1.13, the categories had the names with a capital.
constexpr auto event_categories = std::to_array<std::pair<std::string_view, Kind>>({
    {"python_function", Kind::python},
    {"cpu_op", Kind::operation},
    {"cuda_runtime", Kind::cuda_call},
    {"kernel", Kind::kernel},
    {"cuda_driver", Kind::cuda_call},
    {"xpu_runtime", Kind::cuda_call},
    {"user_annotation", Kind::range},
    {"gpu_memcpy", Kind::copy},
    {"gpu_memset", Kind::copy},
    {"Operator", Kind::operation},
    {"Runtime", Kind::cuda_call},
    {"Kernel", Kind::kernel},
    {"Memcpy", Kind::copy},
    {"Memset", Kind::copy},
});

/// Of a name such as "Memcpy HtoD (Pageable -> Device)", or Intel's "Memcpy M2D", in which M is pageable memory.
std::string route_of_copy(std::string_view name) {
    // ROCm does not say whether the host's memory is pinned, so nothing is held against it.
    const auto has = [&](const char* one, const char* other) { return contains(name, one) || contains(name, other); };
    const char* const memory = contains(name, "Pageable") || has("M2D", "D2M") ? "pageable"
                               : contains(name, "Managed")                     ? "managed"
                                                                               : "pinned";
    return contains(name, "HtoH")                       ? "host"
           : contains(name, "Hto") || has("H2D", "M2D") ? formatted("in_{}", memory)
           : contains(name, "toH") || has("D2H", "D2M") ? formatted("out_{}", memory)
           : contains(name, "PtoP")                     ? "peer"
           : contains(name, "Memset")                   ? "fill"
                                                        : "device";
}

/// Times in microseconds since 1970 need more digits than a double has.
using Number = long double;

/// The result for NaN and for what is out of range is `otherwise`.
template <class Whole> Whole whole_number(Number number, Whole otherwise = 0) {
    return number >= std::numeric_limits<Whole>::min() && number <= std::numeric_limits<Whole>::max()
               ? static_cast<Whole>(std::llrintl(number))
               : otherwise;
}

/// The members of one event that we use.
struct Entry {
    std::string phase;
    std::string category;
    std::string name;
    std::string label; ///< the `name` among its arguments
    std::string callers;
    Number pid = NAN;
    Number tid = 0;
    Number start = NAN;
    Number length = NAN;
    Number device = NAN;
    Number correlation = 0;
    Number amount = NAN; ///< as in Event
    Number reserved_bytes = 0;

    void clear() { // The texts keep their memory.
        for (std::string* const text : {&phase, &category, &name, &label, &callers}) {
            text->clear();
        }
        pid = start = length = device = amount = NAN;
        tid = correlation = reserved_bytes = 0;
    }
};

/// Takes the JSON's values one by one, each with the keys that lead to it.
class TraceContent {
public:
    explicit TraceContent(Collection& collection) : collection_(collection), process_(collection.process(0)) {}

    void text(std::span<const std::string> keys, std::string_view value) {
        if (!is_event(keys) || keys.size() < 3) {
            if (keys.size() == 1 && keys[0] == "host_name") {
                file().host = value;
            } else if (is_gpu(keys) && keys.back() == "name") {
                gpu_.name = value;
            }
        } else if (const std::string& key = keys.back(); keys.size() > 3) {
            if (key == "name" || key == "Call stack") {
                (key == "name" ? entry_.label : entry_.callers) = value;
            }
        } else if (key == "ph" || key == "cat" || key == "name") {
            (key == "ph" ? entry_.phase : key == "cat" ? entry_.category : entry_.name) = value;
        } else { // Early versions put numbers in quotes, and tools that merge ranks put names there.
            const auto other = static_cast<double>(std::hash<std::string_view>()(value) % INT_MAX);
            number(keys, parse_number<double>(value).value_or(key.ends_with("id") ? other : NAN));
        }
    }

    void number(std::span<const std::string> keys, Number value) {
        if (is_event(keys)) {
            take_event_number(keys, value);
        } else if (is_gpu(keys)) {
            take_gpu_number(keys.back(), value);
        } else if (keys.size() == 2 && keys[0] == "distributedInfo" && whole_number(value, -1) >= 0) {
            std::optional<int>& rank = file().processes[process_].rank;
            rank = keys[1] == "rank" ? whole_number<int>(value) : rank;
            file().world_size = keys[1] == "world_size" ? whole_number<int>(value) : file().world_size;
        } else if (keys.size() == 1 && keys[0] == "baseTimeNanoseconds") {
            file().epoch = std::clamp<Nanos>(whole_number<Nanos>(value), 0, latest_time);
        }
    }

    void end_object(std::span<const std::string> keys) {
        if (keys.size() == 2 && is_event(keys)) {
            take_entry();
            entry_.clear();
        } else if (keys.size() == 2 && keys[0] == "deviceProperties") {
            gpu_.peak_bytes = file().gpus[gpu_number_].peak_bytes;
            file().gpus[gpu_number_] = std::exchange(gpu_, {});
        }
    }

    Result<void> finish() {
        ProfileFile& own = file();
        if (is_merged_) {
            return fail(formatted("{} has the events of several processes, as after traces were merged.", own.path),
                        "Give the files that the ranks wrote, or their folder.");
        }
        own.processes[process_].pid = pid_.value_or(0);
        own.processes[process_].name = find_value(process_names_, pid_.value_or(0)).value_or("");
        own.frameworks |= Framework::pytorch;
        own.window = own.of_threads;
        own.window.add(own.of_gpus.start, own.of_gpus.end);
        // When its buffers are full, the profiler stops recording the GPU, and goes on recording the CPU.
        if (!own.of_gpus.empty() && before_last_iteration_ > own.of_gpus.end) {
            own.window.end = own.of_gpus.end;
            collection_.notes.push_back(
                formatted("The last iterations in {} have no GPU work, and are left out. The profiler's buffers may "
                          "have been full.",
                          base_name(own.path)));
        }
        return {};
    }

private:
    static bool is_event(std::span<const std::string> keys) { return keys.size() >= 2 && keys[0] == "traceEvents"; }
    static bool is_gpu(std::span<const std::string> keys) { return keys.size() == 3 && keys[0] == "deviceProperties"; }
    ProfileFile& file() { return collection_.file(); }

    void take_event_number(std::span<const std::string> keys, Number value) {
        using Member = std::pair<std::string_view, Number Entry::*>;
        static constexpr auto members = std::to_array<Member>(
            {{"pid", &Entry::pid}, {"tid", &Entry::tid}, {"ts", &Entry::start}, {"dur", &Entry::length}});
        static constexpr auto arguments = std::to_array<Member>({{"device", &Entry::device},
                                                                 {"correlation", &Entry::correlation},
                                                                 {"bytes", &Entry::amount},
                                                                 {"Device Id", &Entry::device},
                                                                 {"Total Reserved", &Entry::reserved_bytes}});
        if (const auto member = keys.size() == 3   ? look_up(members, keys[2])
                                : keys.size() == 4 ? look_up(arguments, keys[3])
                                                   : std::nullopt) {
            entry_.** member = value;
        } else if (keys.size() == 5 && keys[3] == "grid") {
            entry_.amount = std::isnan(entry_.amount) ? value : entry_.amount * value;
        }
    }

    void take_gpu_number(std::string_view key, Number value) {
        const int whole = std::max(whole_number<int>(value), 0);
        if (key == "id") {
            gpu_number_ = whole;
        } else if (key == "numSms") {
            gpu_.multiprocessors = whole;
        } else if (key == "computeMajor" || key == "computeMinor") {
            (key == "computeMajor" ? gpu_.capability_major : gpu_.capability_minor) = whole;
        } else if (key == "totalGlobalMem" && whole_number<std::int64_t>(value) > 0) {
            gpu_.total_bytes = static_cast<double>(value);
        }
    }

    void take_entry() {
        const int pid = std::max(whole_number<int>(entry_.pid), 0);
        const int gpu = whole_number(entry_.device, pid);
        if (entry_.phase == "M" && entry_.name == "process_name" && process_names_.size() < Names::longest) {
            process_names_[pid] = entry_.label;
        } else if (entry_.name == "[memory]" && gpu >= 0) {
            double& peak = file().gpus[gpu].peak_bytes;
            peak = std::max(peak, static_cast<double>(whole_number<std::int64_t>(entry_.reserved_bytes)));
        }
        const std::optional<Kind> kind = look_up(event_categories, entry_.category);
        if (entry_.phase != "X" || !kind) {
            return;
        }
        const auto nanos = [](Number micros) { return whole_number(1000 * micros, latest_time + 1); };
        Event event{.start = nanos(entry_.start),
                    .end = nanos(entry_.start + entry_.length),
                    .correlation = whole_number<std::uint32_t>(entry_.correlation),
                    .kind = *kind};
        if (event.is_on_gpu()) {
            event.place = collection_.lane(process_, std::max(gpu, 0));
            event.amount = std::max<std::int64_t>(whole_number<std::int64_t>(entry_.amount), 0);
        } else {
            event.place = collection_.thread(process_, whole_number<std::int64_t>(entry_.tid));
            event.amount = entry_.callers.empty() ? 0 : collection_.names.number_of(Kind::callers, entry_.callers);
            note_thread_event(event, pid);
        }
        if (*kind == Kind::copy) {
            entry_.name = route_of_copy(entry_.name);
        }
        collection_.add(event, entry_.name);
    }

    void note_thread_event(const Event& event, int pid) {
        if (event.kind == Kind::cuda_call && contains(entry_.name, "Launch")) {
            is_merged_ = is_merged_ || (std::exchange(has_launched_, true) && pid != pid_);
            pid_ = pid;
            if (entry_.name.starts_with("hip") || entry_.name.starts_with("urEnqueue")) {
                file().frameworks |= entry_.name.starts_with("hip") ? Framework::rocm : Framework::level_zero;
            }
        }
        pid_ = pid_.value_or(pid);
        if (entry_.name.starts_with(profiled_iteration)) {
            before_last_iteration_ = std::max(before_last_iteration_, std::min(last_iteration_, event.start));
            last_iteration_ = std::max(last_iteration_, event.start);
        }
    }

    Collection& collection_;
    std::size_t process_;
    Entry entry_;
    ProfileFile::Gpu gpu_;
    int gpu_number_ = 0;
    std::optional<int> pid_;
    bool has_launched_ = false;
    bool is_merged_ = false;
    std::map<int, std::string> process_names_;
    Nanos last_iteration_ = -latest_time; ///< its start
    Nanos before_last_iteration_ = -latest_time;
};

/// What Boost.JSON calls as it parses. It keeps the keys that lead to the present value, with "" for a list's item.
class JsonHandler {
public:
    using Error = boost::system::error_code;
    static constexpr std::size_t max_object_size = SIZE_MAX;
    static constexpr std::size_t max_array_size = SIZE_MAX;
    static constexpr std::size_t max_key_size = SIZE_MAX;
    static constexpr std::size_t max_string_size = SIZE_MAX;

    explicit JsonHandler(TraceContent& content) : content_(content) {}

    bool on_object_begin(Error& /*error*/) { return enter(""); }
    bool on_object_end(std::size_t /*size*/, Error& /*error*/) {
        --depth_;
        content_.end_object(keys());
        return true;
    }
    // The first versions wrote the list of events alone.
    bool on_array_begin(Error& /*error*/) { return (depth_ > 0 || enter("traceEvents")) && enter(""); }
    bool on_array_end(std::size_t /*size*/, Error& /*error*/) {
        --depth_;
        return true;
    }
    bool on_key_part(std::string_view part, std::size_t /*size*/, Error& /*error*/) { return keep(part); }
    bool on_string_part(std::string_view part, std::size_t /*size*/, Error& /*error*/) { return keep(part); }
    bool on_key(std::string_view rest, std::size_t /*size*/, Error& /*error*/) {
        keys_.at(depth_ - 1) = whole_text(rest);
        begun_.clear();
        return true;
    }
    bool on_string(std::string_view rest, std::size_t /*size*/, Error& /*error*/) {
        content_.text(keys(), whole_text(rest));
        begun_.clear();
        return true;
    }
    bool on_int64(std::int64_t value, std::string_view /*text*/, Error& /*error*/) { return take(value); }
    bool on_uint64(std::uint64_t value, std::string_view /*text*/, Error& /*error*/) { return take(value); }
    bool on_double(double value, std::string_view /*text*/, Error& /*error*/) { return take(value); }
    static bool on_document_begin(Error& /*error*/) { return true; }
    static bool on_document_end(Error& /*error*/) { return true; }
    static bool on_number_part(std::string_view /*text*/, Error& /*error*/) { return true; }
    static bool on_bool(bool /*value*/, Error& /*error*/) { return true; }
    static bool on_null(Error& /*error*/) { return true; }
    static bool on_comment_part(std::string_view /*text*/, Error& /*error*/) { return true; }
    static bool on_comment(std::string_view /*text*/, Error& /*error*/) { return true; }

private:
    [[nodiscard]] std::span<const std::string> keys() const { return {keys_.data(), depth_}; }
    bool enter(std::string_view key) {
        keys_.at(depth_++) = key;
        return true;
    }
    bool keep(std::string_view part) {
        begun_.append(part.substr(0, Names::longest - begun_.size()));
        return true;
    }
    std::string_view whole_text(std::string_view rest) {
        return begun_.empty() || !keep(rest) ? rest.substr(0, Names::longest) : begun_;
    }
    bool take(auto value) {
        content_.number(keys(), static_cast<Number>(value));
        return true;
    }

    TraceContent& content_;
    std::array<std::string, deepest_json + 2> keys_;
    std::size_t depth_ = 0;
    std::string begun_; ///< a text that goes on in the next part of the file
};

} // namespace

Result<void> read_pytorch_trace(Collection& collection) {
    const std::string& path = collection.file().path;
    auto input = InputFile::open(path);
    RETURN_IF_FAILED(input);
    boost::json::parse_options options;
    options.max_depth = deepest_json;
    options.allow_trailing_commas = options.allow_invalid_utf8 = options.allow_invalid_utf16 = true;
    options.allow_infinity_and_nan = true;
    TraceContent content(collection);
    boost::json::basic_parser<JsonHandler> parser(options, content);
    std::vector<char> buffer(std::size_t{1} << 16U);
    for (std::uint64_t offset = 0;;) {
        const auto count = input->read(buffer);
        RETURN_IF_FAILED(count);
        std::string_view text(buffer.data(), *count);
        if (offset == 0 && text.starts_with("\uFEFF")) {
            text.remove_prefix(3);
        }
        JsonHandler::Error error;
        const std::size_t used = parser.done() ? 0 : parser.write_some(*count > 0, text.data(), text.size(), error);
        if (error && *count == 0) {
            return fail(formatted("{} stops before its end.", path),
                        "Copy it again, or wait until the profiler has finished writing it.");
        }
        if (error || !trim(text.substr(used)).empty()) {
            return fail(formatted("{} is not valid JSON: there is an error at byte {}.", path, offset + used + 1),
                        "Export the trace again. To join several traces, give their files or their folder.");
        }
        offset += *count;
        if (offset > most_json_bytes) {
            return fail(formatted("{} unpacks to more than {} GiB.", path, most_json_bytes >> 30U),
                        "Profile fewer iterations.");
        }
        RETURN_IF_FAILED(collection.check_limits());
        if (*count == 0) {
            return content.finish();
        }
    }
}

} // namespace gpuscope::profiles

// Boost.JSON has no library here, so its few compiled parts are built with this file.
#include <boost/json/src.hpp>
