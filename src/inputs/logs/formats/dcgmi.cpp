// `dcgmi dmon`: a header with the short names of DCGM's fields, and a line for each GPU.

#include "base/lists.hpp"
#include "inputs/logs/format.hpp"

namespace gpuscope::logs {
namespace {

/// The name that nvidia-smi has for each field. DCGM gives shares of time as fractions, and traffic in bytes.
constexpr std::string_view dcgm_fields =
    " GPUTL=sm GRACT=sm[frac] MCUTL=mem ECUTL=enc DCUTL=dec SMACT=smutil[frac] SMOCC=smocc[frac] TENSO=mmaact[frac]"
    " DRAMA=dram[frac] FP64A=fp64[frac] FP32A=fp32[frac] FP16A=fp16[frac] PCIRX=pcirx[B/s] PCITX=pcitx[B/s]"
    " NVLRX=nvlrx[B/s] NVLTX=nvltx[B/s] POWER=pwr TMPTR=gtemp MMTMP=mtemp SMCLK=pclk MMCLK=mclk FBUSD=fb"
    " FBTTL=memory.total FBFRE=memory.free";

class Dcgmi : public Format {
public:
    using Format::Format;

    void take(const Line& line) override {
        static const Pattern header(R"(# ?(?:Entity|GPU) +([A-Z]{2}[A-Z\d_ ]+)$)");
        static const Pattern gpu_line(R"((?:\A *|\bGPU +)(\d+) +((?:[\d.]+|N/A)(?: .*|$)))");
        static constexpr NoteKind misfits{"incomplete line was skipped", "incomplete lines were skipped"};
        out.take_time(line.number <= 10 || !columns_.empty() ? line.text : ""); // from a script
        Cells cells;
        if (const Cells names = contains(line.text, "#") ? header.find(line.text) : Cells(); !names.empty()) {
            split_cells(names[1], ' ', cells);
            columns_ = transformed(cells, [&](std::string_view name) {
                const std::size_t at = dcgm_fields.find(formatted(" {}=", name));
                const bool is_used = at != std::string_view::npos && !(name == "GRACT" && contains(names[1], "GPUTL"));
                std::string_view rest = is_used ? dcgm_fields.substr(at + name.size() + 2) : "-";
                if (!is_used) {
                    out.notes.ignore_column(std::string(name));
                }
                return find_column(take_word(rest), true);
            });
        } else if (const Cells found = columns_.empty() ? Cells() : gpu_line.find(line.text); !found.empty()) {
            split_cells(found[2], ' ', cells);
            if (cells.size() != columns_.size() || (!line.ended && !line.text.ends_with(' '))) {
                return out.notes.count(misfits, out.place, line.text);
            }
            Row& row = out.rows.emplace_back(out.new_row());
            row.index = parse_whole(found[1]);
            for (std::size_t i = 0; i < cells.size(); ++i) {
                out.set(row, columns_[i], cells[i]);
            }
        }
    }

private:
    std::vector<Column> columns_;
};

} // namespace

const NewFormat dcgmi_format = new_format<Dcgmi>;

} // namespace gpuscope::logs
