// What `nsys export --type sqlite` writes. A table is there only if it has rows, and older versions lack columns.

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/profiles/collection.hpp"
#include "store/database.hpp"

namespace gpuscope::profiles {
namespace {

using store::Statement;

/// A `globalTid` has the thread in its lowest 24 bits, and the process in the next 24. A `globalPid` has no thread.
constexpr std::int64_t id_range = 1 << 24;

class ExportReader {
public:
    explicit ExportReader(const std::string& path) : database_(path, store::Database::Access::read, 0s) {}

    /// A view of that name does not count, because it could run for ever.
    [[nodiscard]] bool has(std::string_view table) const {
        return database_.integer(
                   formatted("SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name = '{}'", table)) > 0;
    }

    Result<void> read(Collection& collection) {
        collection_ = &collection;
        read_devices();
        read_gpu_work();
        ProfileFile& file = collection.file();
        // What comes before the first kernel is start-up, and the profiler may run on for long after the last.
        file.window = file.of_gpus;
        read_threads();
        describe(file);
        return collection.check_limits();
    }

private:
    /// `instead` if the table lacks the column.
    [[nodiscard]] std::string column(std::string_view table, const std::string& name,
                                     const std::string& instead = "0") const {
        return has(table) && std::ranges::count(database_.columns(table), name) > 0 ? name : instead;
    }
    static std::string text_of(std::string_view id) {
        return formatted("(SELECT value FROM StringIds WHERE StringIds.id = {})", id);
    }
    static int whole(const Statement& row, int column) {
        return static_cast<int>(std::clamp<std::int64_t>(row.integer(column), 0, INT_MAX));
    }
    static int pid_of(std::int64_t global_id) { return static_cast<int>(std::abs(global_id / id_range % id_range)); }

    void each_row(std::string_view table, const std::string& columns, const std::function<void(const Statement&)>& take,
                  std::string_view condition = "1") {
        if (has(table)) {
            Statement rows = database_.prepare(formatted("SELECT {} FROM {} WHERE {}", columns, table, condition));
            while (collection_->check_limits() && rows.step()) {
                take(rows);
            }
        }
    }

    void read_devices() {
        constexpr std::string_view gpus = "TARGET_INFO_GPU";
        each_row(gpus,
                 formatted("id, name, {}, {}, {}, {}", column(gpus, "smCount"), column(gpus, "computeMajor"),
                           column(gpus, "computeMinor"), column(gpus, "totalMemory")),
                 [&](const Statement& row) {
                     const auto if_any = [&](int sign, int at) {
                         return row.integer(sign) > 0 ? Reading(static_cast<double>(row.integer(at))) : Reading();
                     };
                     collection_->file().gpus[whole(row, 0)] = {std::string(row.text(1).substr(0, Names::longest)),
                                                                whole(row, 2), if_any(3, 3), if_any(3, 4),
                                                                if_any(5, 5)};
                 });
        // With CUDA_VISIBLE_DEVICES, each process has numbers of its own for the GPUs.
        each_row("TARGET_INFO_CUDA_DEVICE", "pid, cudaId, gpuId",
                 [&](const Statement& row) { gpu_numbers_[{whole(row, 0), whole(row, 1)}] = whole(row, 2); });
        collection_->file().numbers_gpus_by_host = !gpu_numbers_.empty();
    }

    void add_gpu_events(std::string_view table, Kind kind, const std::string& name, const std::string& amount) {
        const std::string columns = formatted("start, \"end\", {}, {}, deviceId, {}, {}", amount,
                                              column(table, "correlationId"), column(table, "globalPid"), name);
        each_row(table, columns, [&](const Statement& row) {
            const int pid = pid_of(row.integer(5));
            const int gpu = find_value(gpu_numbers_, std::pair(pid, whole(row, 4))).value_or(whole(row, 4));
            collection_->add({row.integer(0), row.integer(1), std::max<std::int64_t>(row.integer(2), 0),
                              static_cast<std::uint32_t>(row.integer(3)), 0,
                              collection_->lane(collection_->process(pid), gpu), kind},
                             row.text(6));
        });
    }

    void read_gpu_work() {
        constexpr std::string_view kernels = "CUPTI_ACTIVITY_KIND_KERNEL";
        add_gpu_events(kernels, Kind::kernel, text_of(column(kernels, "demangledName", "shortName")),
                       column(kernels, "gridX") == "0" ? "0" : "gridX * gridY * gridZ");
        // By default, the kernels inside a graph are not listed.
        add_gpu_events("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", Kind::kernel, "'CUDA graph'", "0");
        add_gpu_events("CUPTI_ACTIVITY_KIND_MEMSET", Kind::copy, "'fill'", "bytes");
        // The numbers are those of the tables ENUM_CUDA_MEMCPY_OPER and ENUM_CUDA_MEM_KIND.
        constexpr std::string_view copies = "CUPTI_ACTIVITY_KIND_MEMCPY";
        const auto memory = [&](const std::string& end) {
            return formatted(
                "CASE {} WHEN 0 THEN 'pageable' WHEN 4 THEN 'managed' WHEN 6 THEN 'managed' ELSE 'pinned' END",
                column(copies, end, "1"));
        };
        add_gpu_events(
            copies, Kind::copy,
            formatted("CASE WHEN copyKind IN (1, 3) THEN 'in_' || {} WHEN copyKind IN (2, 4) THEN 'out_' || {} "
                      "WHEN copyKind = 9 THEN 'host' WHEN copyKind IN (10, 13) THEN 'peer' "
                      "WHEN copyKind = 11 THEN 'in_managed' WHEN copyKind = 12 THEN 'out_managed' ELSE 'device' END",
                      memory("srcKind"), memory("dstKind")),
            "bytes");
    }

    void add_thread_events(std::string_view table, Kind kind, const std::string& name, std::string_view condition) {
        ProfileFile& file = collection_->file();
        const std::string columns = formatted("start, \"end\", {}, {}, {} AS event_name",
                                              column(table, "correlationId"), column(table, "globalTid"), name);
        const auto take = [&](const Statement& row) {
            const auto process = std::ranges::find(file.processes, pid_of(row.integer(3)), &ProfileFile::Process::pid);
            const auto place = static_cast<std::size_t>(process - file.processes.begin());
            if (process != file.processes.end() && row.integer(0) <= file.window.end) {
                // A call just before the window may have launched its first kernel. A range is cut to the window.
                const bool is_cut = kind == Kind::range;
                collection_->add({is_cut ? std::max(row.integer(0), file.window.start) : row.integer(0),
                                  std::min(row.integer(1), file.window.end), 0,
                                  static_cast<std::uint32_t>(row.integer(2)), 0,
                                  collection_->thread(place, row.integer(3) % id_range), kind},
                                 row.text(4));
            }
        };
        each_row(table, columns, take, condition);
    }

    void read_threads() {
        constexpr std::string_view calls = "CUPTI_ACTIVITY_KIND_RUNTIME";
        add_thread_events(calls, Kind::cuda_call, text_of(column(calls, "nameId")), "1");
        add_thread_events("OSRT_API", Kind::system_call, "'nanosleep'", text_of("nameId") + " LIKE '%sleep'");
        // Types 59 and 60 are ranges, and 75 names a domain. The ranges of NVIDIA's libraries say nothing of the job.
        constexpr std::string_view ranges = "NVTX_EVENTS";
        add_thread_events(
            ranges, Kind::range, formatted("coalesce(text, {})", text_of(column(ranges, "textId", "NULL"))),
            formatted(
                "eventType IN (59, 60) AND \"end\" IS NOT NULL AND event_name IS NOT NULL AND coalesce({0}, 0) NOT IN "
                "(SELECT {0} FROM NVTX_EVENTS WHERE eventType = 75 AND {0} > 0 AND "
                "(text IN ('NCCL', 'NVSHMEM', 'CCCL', 'CUB', 'Thrust', 'TSL') OR text GLOB 'cu[A-Z]*'))",
                column(ranges, "domainId")));
    }

    void describe(ProfileFile& file) {
        const auto process_of = [&](std::int64_t global_id) {
            const auto found = std::ranges::find(file.processes, pid_of(global_id), &ProfileFile::Process::pid);
            return found == file.processes.end() ? nullptr : &*found;
        };
        each_row("PROCESSES", "globalPid, name", [&](const Statement& row) {
            if (ProfileFile::Process* const process = process_of(row.integer(0))) {
                process->name = row.text(1).substr(0, Names::longest);
            }
        });
        each_row("MPI_RANKS", "globalTid, rank", [&](const Statement& row) {
            if (ProfileFile::Process* const process = process_of(row.integer(0))) {
                process->rank = whole(row, 1);
            }
        });
        each_row("TARGET_INFO_SESSION_START_TIME", "utcEpochNs",
                 [&](const Statement& row) { file.epoch = std::clamp<Nanos>(row.integer(0), 0, latest_time); });
        each_row(
            "TARGET_INFO_SYSTEM_ENV", "value",
            [&](const Statement& row) { file.host = row.text(0).substr(0, Names::longest); }, "name = 'Hostname'");
        each_row(
            "StringIds", "1", [&](const Statement&) { file.frameworks = Framework::pytorch; },
            "value LIKE '%at::native::%' LIMIT 1");
    }

    store::Database database_;
    Collection* collection_ = nullptr;
    std::map<std::pair<int, int>, int> gpu_numbers_; ///< by PID and CUDA's number
};

} // namespace

bool is_nsight_export(const std::string& path) {
    try {
        return ExportReader(path).has("StringIds");
    } catch (const store::DatabaseError&) {
        return path.ends_with(".sqlite"); // Its reader then says what is wrong with it.
    }
}

Result<void> read_nsight_export(Collection& collection) {
    const std::string& path = collection.file().path;
    try {
        return ExportReader(path).read(collection);
    } catch (const store::DatabaseError& error) {
        return fail(formatted("{} cannot be read as an export of Nsight Systems: {}.", path, error.what()),
                    "Copy it again, or export it again with `nsys export --type sqlite`.");
    }
}

} // namespace gpuscope::profiles
