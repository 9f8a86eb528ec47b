// The table that nvidia-smi prints without options. Its lines are found wherever they stand, whatever is around them.

#include <algorithm>

#include "inputs/logs/format.hpp"

namespace gpuscope::logs {
namespace {

constexpr NoteKind unpaired_lines{"GPU in a table has no readings", "GPUs in tables have no readings"};
constexpr NoteKind other_tasks{"line of another task was skipped", "lines of other hosts or tasks were skipped"};

class SmiTable : public Format {
public:
    using Format::Format;

    void take(const Line& line) override {
        // Inside JSON, as in a notebook, line ends are written \n.
        std::string_view text = line.text;
        const bool is_json = contains(text, "|\\n");
        for (std::size_t end = text.find("\\n"); is_json && end < text.size(); end = text.find("\\n")) {
            take_line(std::exchange(text, text.substr(end + 2)).substr(0, end));
        }
        take_line(text);
    }

    void finish() override {
        drop_unpaired();
        std::ranges::move(std::exchange(gpus_, {}), std::back_inserter(out.rows));
        in_processes_ = has_names_ = false;
    }

private:
    void take_line(std::string_view text) {
        static const Pattern title(R"(\| *NVIDIA-SMI .*?Version: *([\d.]+)(?: +CUDA[A-Z ]* Version: *([\d.]+))?)");
        static const Pattern own_date(R"(\d:\d\d 20\d\d\b)");
        static const Pattern task(R"(\A *(\d+|[A-Za-z][\w.-]*|\[[\w,]+\](?:<stdout>)?): *\|)");
        // A time in front of a line counts only if the table has none. One after it follows a table that was cut off.
        const bool is_drawn = std::ranges::count(text, '|') > 1 || contains(text, "+--");
        const bool is_dated = out.take_time(is_drawn ? text.substr(text.find_last_of("|-") + 1) : text);
        has_dates_ = has_dates_ || (is_dated && own_date.is_in(text));
        // Nothing tells whether two tasks show the same GPUs or those of two machines, so only the first is read.
        const Cells label = is_drawn ? task.find(text) : Cells();
        task_ = task_.empty() && !label.empty() ? label[1] : task_;
        if (!is_drawn || (!label.empty() && task_ != label[1])) {
            return is_drawn ? out.notes.count(other_tasks, out.place, label[1]) : void();
        }
        if (const Cells versions = contains(text, "NVIDIA-SMI") ? title.find(text) : Cells(); !versions.empty()) {
            finish();
            out.take_time(has_dates_ ? "" : text.substr(0, text.find('|')));
            out.block_is_new = true;
            out.info.driver.version = versions[1].substr(0, 20);
            out.info.driver.cuda_version = versions[2].substr(0, 20);
        } else if (contains(text, "rocesses:")) {
            in_processes_ = true;
            std::ranges::for_each(gpus_, [](Row& gpu) { gpu.processes.emplace(); });
        } else if (!take_name(text) && !take_readings(text)) {
            take_details(text);
        }
    }

    bool take_name(std::string_view text) {
        static const Pattern first_line(
            R"(\| *(\d{1,3})\.? +([A-Za-z][^|]*?)(?: +(?:On|Off|TCC|WDDM|MCDM|N/A|ERR!))? *\| *(?:(\w+:\w\w:\w\w\.\w)|N/A |ERR!))");
        const Cells cells = first_line.find(text);
        if (!cells.empty()) {
            if (in_processes_ || std::ranges::count(gpus_, parse_whole(cells[1]), &Row::index) > 0) {
                finish();
            }
            drop_unpaired();
            named_ = out.new_row();
            out.set(*named_, "index name pci.bus_id", std::span(cells).subspan(1));
            has_names_ = true;
        }
        return !cells.empty();
    }

    bool take_readings(std::string_view text) {
        static const Pattern second_line(
            R"(\| *(\d+%|N/A|ERR!) +(-?\d+ ?C|N/A|ERR!) +(P\d+|N/A|ERR!) +(?:(\d+W|N/A|ERR!) */ *(\d+W|N/A|ERR!)|[^|]*) *\|)"
            R"( *(?:(?:\d+% +)?(\d+ ?Mi?B|N/A) */ *(\d+ ?Mi?B|N/A)|[^|]*?) *\| *(\d+%|N/A|ERR!|Not Supported))");
        const Cells cells = second_line.find(text);
        if (cells.empty() || (has_names_ && !named_)) {
            return false;
        }
        if (!named_) { // The other lines were filtered out, or were not on the screen.
            finish();
        }
        Row& row = gpus_.emplace_back(named_ ? *std::exchange(named_, {}) : out.new_row());
        out.set(row, "fan.speed temp pstate pwr power.limit fb memory.total sm", std::span(cells).subspan(1));
        return true;
    }

    /// A GPU's third line, or a process.
    void take_details(std::string_view text) {
        static const Pattern mig_mode(R"(\| *\| *\| *Enabled)");
        static const Pattern process(
            R"(\| *(\d+) +(?:(?:N/A|\d+) +(?:N/A|\d+) +)?(\d+) +(?:([CGM](?:\+[CG])*) +)?([^|]*?) *(?<= )(\d+Mi?B|N/A) *\|)");
        if (const Cells cells = in_processes_ ? process.find(text) : Cells(); !cells.empty()) {
            if (const auto gpu = std::ranges::find(gpus_, parse_whole(cells[1]), &Row::index); gpu != gpus_.end()) {
                add_process(*gpu, cells[2], cells[4], cells[3], bytes_in(cells[5]));
            }
        } else if (!gpus_.empty() && mig_mode.is_in(text)) {
            gpus_.back().mig = true;
        }
    }

    void drop_unpaired() {
        if (named_) {
            out.notes.count(unpaired_lines, std::exchange(named_, {})->place);
        }
    }

    std::vector<Row> gpus_; ///< of the present table, which wait for their processes
    std::optional<Row> named_;
    std::string task_; ///< the first label
    bool has_dates_ = false;
    bool has_names_ = false;
    bool in_processes_ = false;
};

} // namespace

const NewFormat smi_table_format = new_format<SmiTable>;

} // namespace gpuscope::logs
