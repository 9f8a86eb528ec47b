// gpustat's text: a line with the host and the time, and then one for each GPU.

#include "inputs/logs/format.hpp"

namespace gpuscope::logs {
namespace {

class Gpustat : public Format {
public:
    using Format::Format;

    void take(const Line& line) override {
        static const Pattern title(R"(\A *(\S+) +\w{3} \w{3} +\d+ [\d:]{8} \d{4}(?: +([\d.]{1,20}))? *$)");
        static const Pattern gpu_line(
            R"(\[ ?(\d+)\] +([^|]*?) *\| *(\d+|\?\?) ?[^ |]{1,2}C, *(?:(\d+|\?\?) %, *)?(\d+|\?\?) %)"
            R"((?: \(E: *(\d+|\?\?) % +D: *(\d+|\?\?) %\))?(?:, *(\d+|\?\?) (?:/ *(\d+|\?\?) )?W)? *\| *(\d+|\?\?) */ *(\d+|\?\?) MB(.*))");
        static const Pattern process(R"((?:[^ :]*:([^ /]+))?/(\d+)\((\d+|\?)M\)(.*))");
        const Cells cells = contains(line.text, " MB") ? gpu_line.find(line.text) : Cells();
        if (cells.empty()) {
            if (const Cells head = out.take_time(line.text) ? title.find(line.text) : Cells(); !head.empty()) {
                host_ = head[1];
                out.info.driver.version = head[2];
            }
        } else if (out.is_first_machine(host_)) {
            Row& row = out.rows.emplace_back(out.new_row());
            out.set(row, "index name temp fan.speed sm enc dec pwr power.limit fb memory.total", {&cells[1], 11});
            // Only --show-pid tells processes apart.
            for (Cells each = process.find(cells[12]); !each.empty(); each = process.find(each[4])) {
                add_process(row, each[2], each[1], "C", bytes_in(each[3]));
            }
        }
    }

private:
    std::string host_;
};

} // namespace

const NewFormat gpustat_format = new_format<Gpustat>;

} // namespace gpuscope::logs
