// tegrastats, on a Jetson: a line for each reading of the whole board.

#include "inputs/logs/format.hpp"

namespace gpuscope::logs {
namespace {

class Tegrastats : public Format {
public:
    using Format::Format;

    void take(const Line& line) override {
        static const Pattern start(R"(\A(.*?)RAM \d+/\d+MB \(lfb )");
        static const Pattern load(R"( GR3D(?:_FREQ)? (\d+%))");
        static const Pattern clock(R"( GR3D(?:_FREQ)? \d*%?@\[?(\d+)(?:[ ,\]]|\n))");
        static const Pattern temperature(R"( (?:GPU|gpu)@(\d[\d.]*C))");
        static const Pattern power(R"( (?:VDD_GPU|VDD_SYS_GPU|POM_5V_GPU|GPU) (\d+)(?:mW)?/)");
        const Cells before = contains(line.text, "(lfb ") ? start.find(line.text) : Cells();
        if (before.empty()) {
            return;
        }
        // Its own dates have dashes, and the month first.
        if (out.take_time(before[1]) && before[1].find('-') == 2 && out.block_stamp->day_month_first) {
            out.block_stamp->day = out.block_stamp->day_month_first;
        }
        const std::string text = line.text + (line.ended ? "\n" : "");
        const auto cell = [&](const Pattern& pattern) { return pattern.is_in(text) ? pattern.find(text)[1] : ""; };
        Row& row = out.rows.emplace_back(out.new_row());
        out.set(row, "index sm pclk temp pwr[mW]", Cells{"0", cell(load), cell(clock), cell(temperature), cell(power)});
        out.notes.add("Memory and power that the GPU shares with the rest of the board were left out.");
    }
};

} // namespace

const NewFormat tegrastats_format = new_format<Tegrastats>;

} // namespace gpuscope::logs
