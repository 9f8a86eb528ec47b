#include <algorithm>

#include "diagnosis/causes/cause.hpp"
#include "diagnosis/hangs/hang.hpp"

namespace gpuscope::causes {
namespace {

/// Of a process that has gone, no line is known, so it is that of the one that waits for it.
std::optional<Frame> line_to_blame(const Hang& hang) {
    const auto waiting =
        std::ranges::find_if(hang.groups, [](const Hang::Group& each) { return each.first.line.has_value(); });
    return hang.root().line || waiting == hang.groups.end() ? hang.root().line : waiting->first.line;
}

void find_stalled(Case& at) {
    for (const Stall& stall : at.run->stalls) {
        const evidence::Evidence meanwhile = sum_between(at.run->history, stall.from, stall.to);
        const std::string_view form = stall.hang ? "stacks" : stall.spinning.empty() ? "asleep" : "spinning";
        Finding& finding = at.raise(form, stall.is_sure && !stall.went_on ? critical : warning,
                                    stall.is_sure ? likely : possible, stall.team, Remedy::take_stacks);
        std::vector<fact::GpuShare> odd;
        for (const std::size_t card : stall.spinning.empty() ? Cards() : stall.team) {
            if (std::ranges::count(stall.spinning, card) == 0) {
                odd.push_back({at.setting.cards[card].device, meanwhile.gpu(card)[Signal::busy]});
            }
        }
        finding.facts.number("stalled_seconds", stall.seconds())
            .set("spinning_gpus", at.setting.devices(stall.spinning))
            .number("power_percent", stall.spinning.empty()
                                         ? Reading()
                                         : meanwhile.gpu(stall.spinning.front())[Signal::power].scaled(100))
            .set("odd_gpus", std::move(odd))
            .flag("has_marks", !at.setting.live)
            .flag("began_earlier", stall.began_earlier)
            .flag("went_on", stall.went_on)
            .flag("has_ended", at.setting.ends_with_job && at.setting.info.exit_code)
            .set("hang", stall.hang);
        if (!stall.began_earlier && (at.setting.live || stall.from >= at.setting.info.start.instant)) {
            finding.facts.set("since", at.setting.time_of(stall.from));
        } else if (!stall.began_earlier) {
            finding.facts.number("since_unix_seconds", to_seconds(at.setting.info.start.to_unix(stall.from)));
        }
        if (stall.hang) {
            finding.facts.flag("follows_death", stall.hang->odd().has_failed());
            finding.location = line_to_blame(*stall.hang);
        }
        finding.cost_seconds = stall.seconds();
        finding.step = at.setting.step_at(stall.from + 1s);
        finding.from = stall.from;
        finding.to = stall.to;
    }
}

const Cause stalled("stalled", Cause::whole_run, find_stalled);

} // namespace
} // namespace gpuscope::causes
