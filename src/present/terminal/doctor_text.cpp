#include "present/terminal/health_text.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpuscope {
namespace {

Span mark_of(Outcome outcome) {
    const std::array<Span, 5> marks{{{"ok    ", Tone::good},
                                     {"note  ", Tone::accent},
                                     {"WARN  ", Tone::warning},
                                     {"FAIL  ", Tone::bad},
                                     {"-     ", Tone::muted}}};
    return marks.at(static_cast<std::size_t>(outcome));
}

void write_answer(TextLines& out, const std::vector<Check>& checks) {
    // NVML's own failure already draws on the facts of the host, so it makes the best summary.
    auto worst = std::ranges::find_if(
        checks, [](const Check& each) { return each.id == "nvml" && each.outcome == Outcome::failed; });
    for (const Outcome outcome : {Outcome::failed, Outcome::warning}) {
        worst = worst != checks.end() ? worst : std::ranges::find(checks, outcome, &Check::outcome);
    }
    if (worst == checks.end()) {
        out.paragraph({"No problem found.", Tone::good});
        return;
    }
    out.paragraph(
        {worst->id == "nvml" || worst->id == "gpus" ? worst->detail : formatted("{}: {}", worst->title, worst->detail),
         mark_of(worst->outcome).tone});
    out.paragraph({worst->remedy, Tone::strong});
}

} // namespace

void write_doctor(TextLines& out, const std::vector<Check>& checks) {
    constexpr int title_width = 22;
    write_answer(out, checks);
    out.add();
    for (const Check& check : checks) {
        const bool skipped = check.outcome == Outcome::skipped;
        const Line lead{mark_of(check.outcome),
                        {padded(check.title, title_width), skipped ? Tone::muted : Tone::strong}};
        out.paragraph({check.detail, skipped ? Tone::muted : Tone::plain}, lead);
        if (!check.remedy.empty()) {
            out.paragraph({check.remedy, Tone::accent}, {{padded("", line_width(lead))}});
        }
    }
}

} // namespace gpuscope
