// gpustat: the host and the time, and then each GPU, as a line of text or with --json.

#include "inputs/logs/format.hpp"

namespace gpuscope::logs {
namespace {

class Gpustat : public Format {
public:
    using Format::Format;

    void take(const Line& line) override {
        static const Pattern title(R"(\A *(\S+) +\w{3} \w{3} +\d+ [\d:]{8} \d{4}(?: +([\d.]{1,20}))? *$)");
        static const Pattern gpu_line(
            R"(\[ ?(\d+)\] +(?:([^|]*?) *\| *)?(\d+|\?\?) ?[^ |]{1,2}C, *(?:(\d+|\?\?) %, *)?(\d+|\?\?) %)"
            R"((?: \(E: *(\d+|\?\?) % +D: *(\d+|\?\?) %\))?(?:, *(\d+|\?\?) (?:/ *(\d+|\?\?) )?W)? *\| *(\d+|\?\?) */ *(\d+|\?\?) MB(.*))");
        static const Pattern process(R"((?:[^ :]*:([^ /]+))?/(\d+)\((\d+|\?)M\)(.*))");
        has_json_ = has_json_ || contains(line.text, "\"hostname\"");
        if (has_json_ && contains(line.text, "\":")) {
            take_json(line);
        } else if (const Cells cells = contains(line.text, " MB") ? gpu_line.find(line.text) : Cells();
                   !cells.empty()) {
            Row& row = begin_gpu();
            out.set(row, "index name temp fan.speed sm enc dec pwr power.limit fb memory.total", {&cells[1], 11});
            // Only --show-pid tells processes apart.
            for (Cells each = process.find(cells[12]); !each.empty(); each = process.find(each[4])) {
                add_process(row, each[2], each[1], "C", bytes_in(each[3]));
            }
        } else if (const Cells head = out.take_time(line.text) ? title.find(line.text) : Cells(); !head.empty()) {
            out.info.driver.version = head[2];
            begin_host(head[1]);
        }
    }

    void finish() override {
        static constexpr NoteKind out_of_turn{"row of another host was skipped", "rows of other hosts were skipped"};
        if (gpu_) {
            is_out_of_turn_ ? out.notes.count(out_of_turn, gpu_->place, host_) : out.rows.push_back(std::move(*gpu_));
        }
        gpu_.reset();
    }

private:
    void take_json(const Line& line) {
        static const Pattern member(R"re("([\w.]+)": *(?:"([^"]*)"|([\w.]+)(?=[,}\n]))(.*))re");
        const std::string text = line.text + (line.ended ? "\n" : "");
        for (Cells each = member.find(text); !each.empty(); each = member.find(each[4])) {
            const std::string_view value = each[2].empty() ? each[3] : each[2];
            members_[std::string(is_one_of(each[1], "hostname command gpu_memory_usage") ? each[1] : "")] = value;
            if (each[1] == "query_time" && out.take_time(value)) {
                begin_host(members_["hostname"]);
            } else if (each[1] == "pid" && gpu_) {
                add_process(*gpu_, value, members_["command"], "C", bytes_in(members_["gpu_memory_usage"]));
            } else if (each[1] == "index" ? !round_.empty() : gpu_ && each[1] != "hostname") {
                out.set(each[1] == "index" ? begin_gpu() : *gpu_, find_column(each[1], false), value);
            }
        }
    }

    /// Hosts are asked in turn and their clocks differ, so all in one round get the first one's time.
    void begin_host(std::string_view name) {
        finish();
        if (host_ = name; round_.empty() || name == round_[0]) {
            round_.clear();
            round_time_ = *out.block_stamp;
        }
        const Duration lag = out.block_stamp->time_of_day - round_time_.time_of_day;
        is_out_of_turn_ = std::ranges::count(round_, name) > 0 || std::chrono::abs(lag) > 1min ||
                          out.block_stamp->day != round_time_.day || round_.size() > most_gpus;
        round_.insert(round_.end(), is_out_of_turn_ ? 0 : 1, host_);
        out.block_stamp = round_time_;
    }

    Row& begin_gpu() {
        finish();
        gpu_.emplace(out.new_row()).host = host_;
        return *gpu_;
    }

    std::optional<Row> gpu_;
    std::string host_;
    std::vector<std::string> round_; ///< its hosts so far
    Stamp round_time_;
    bool is_out_of_turn_ = false;
    bool has_json_ = false;
    std::map<std::string, std::string> members_; ///< that are needed later
};

} // namespace

const NewFormat gpustat_format = new_format<Gpustat>;

} // namespace gpuscope::logs
