#include "present/terminal/health_text.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "present/wording/labels.hpp"

namespace gpuscope {
namespace {

Span rate_span(Reading rate) {
    if (!rate.known()) {
        return {"N/A", Tone::muted};
    }
    const double gibibytes = rate.value() / gibibyte;
    return {gibibytes < 1 ? formatted("{:.3f}", gibibytes) : formatted("{:.1f}", gibibytes)};
}

TextTable rates_table(std::vector<TextTable::Column> columns) {
    for (const CopyKind kind : copy_kinds) {
        columns.push_back(
            {formatted("{} {}", kind.pinned ? "PINNED" : "PAGEABLE", kind.to_gpu ? "IN" : "OUT"), Align::right});
    }
    return TextTable(std::move(columns));
}

Line with_rates(Line row, const CopyRates& rates) {
    std::ranges::transform(rates, std::back_inserter(row), rate_span);
    return row;
}

void write_alone(TextLines& out, const Bandwidth& bandwidth) {
    out.heading(
        formatted("GiB/s to and from each GPU, one GPU at a time, in copies of {}", bytes_text(bandwidth.copy_bytes)));
    TextTable table = rates_table({{"GPU", Align::right}, {"NAME"}, {"LINK"}, {"EXPECTED", Align::right}});
    for (const GpuBandwidth& each : bandwidth.gpus) {
        Line row{{each.gpu.device.label(), Tone::strong}, {each.gpu.device.display_name()}};
        if (each.measured()) {
            row.insert(row.end(), {link_span(each.copies.pcie_generation, each.copies.pcie_width_lanes),
                                   rate_span(each.expected)});
            row = with_rates(std::move(row), each.copies.alone);
        } else if (!each.notices.empty()) {
            row.push_back({each.notices.front().brief, tone_of(each.notices.front().severity)});
        }
        table.add(std::move(row));
    }
    table.write_to(out);
}

void write_together(TextLines& out, const Bandwidth& bandwidth) {
    out.heading("All at once");
    TextTable table = rates_table({{"GPU", Align::right}});
    for (const GpuBandwidth& each : bandwidth.gpus) {
        if (each.copies.together.front().known()) {
            table.add(with_rates({{each.gpu.device.label(), Tone::strong}}, each.copies.together));
        }
    }
    table.add(with_rates({{"sum", Tone::strong}}, bandwidth.together));
    table.write_to(out);
}

} // namespace

void write_bandwidth(TextLines& out, const Bandwidth& bandwidth) {
    write_alone(out, bandwidth);
    if (bandwidth.together.front().known()) {
        write_together(out, bandwidth);
    }
    out.add();
    for (const GpuBandwidth& each : bandwidth.gpus) {
        for (const Notice& notice : each.notices) {
            out.paragraph({notice.text, notice.severity > Severity::info ? tone_of(notice.severity) : Tone::plain},
                          {{formatted("GPU {}: ", each.gpu.device.label()), Tone::strong}});
        }
    }
    if (!bandwidth.summary.empty()) {
        out.paragraph({bandwidth.summary});
    }
}

} // namespace gpuscope
