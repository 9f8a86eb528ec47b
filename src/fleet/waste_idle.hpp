#pragma once

// Shares the idle spells of one GPU out among its points and holders.

#include <map>

#include "fleet/waste_history.hpp"

namespace gpuscope::waste {

class IdleTime {
public:
    IdleTime(const Fleet& fleet, const FleetGpu& gpu, const StateHistory& history)
        : axis_(fleet.axis), history_(history), slack_((fleet.idle_grain / 2) + usual_scrape_interval) {
        count_sharers(gpu);
        for (const auto& [holder, spells] : gpu.idle_spells) {
            for (const IdleSpell& spell : spells) {
                add(holder, spell);
            }
        }
    }

    /// In GPU-seconds. An idle step counts in full, and a working one for as long as spells reach into it.
    [[nodiscard]] double seconds(std::size_t point, const Holding& holding) const {
        const double held = holding.share * history_.seconds(point);
        const auto found = seconds_.find({point, holding.holder});
        return history_[point] == State::idle ? held : found != seconds_.end() ? std::min(found->second, held) : 0;
    }

private:
    static constexpr Duration usual_scrape_interval = 1min;

    /// Visits each point that the spell overlaps, with the seconds of that overlap.
    void each_point(IdleSpell spell, const auto& visit) const {
        const auto size = static_cast<std::int64_t>(axis_.size());
        auto point =
            static_cast<std::size_t>(std::clamp(size - 1 - ((axis_.last - spell.from) / axis_.step), {}, size));
        for (; point < axis_.size() && axis_.start(point) < spell.to; ++point) {
            visit(point, std::max(0.0, to_seconds(std::min(spell.to, axis_.end(point)) -
                                                  std::max(spell.from, axis_.start(point)))));
        }
    }

    /// Holders who are idle on the GPU at the same time get equal parts of that time.
    void count_sharers(const FleetGpu& gpu) {
        std::vector<IdleSpell> all;
        for (const auto& [holder, spells] : gpu.idle_spells) {
            for (const IdleSpell& spell : spells) {
                each_point(spell, [&](std::size_t point, double seconds) {
                    if (room(point, holder) > 0) {
                        sharers_[point].summed_seconds += seconds;
                        all.push_back({std::max(spell.from, axis_.start(point)), std::min(spell.to, axis_.end(point))});
                    }
                });
            }
        }
        join_spells(all);
        for (const IdleSpell& spell : all) {
            each_point(spell, [&](std::size_t point, double seconds) { sharers_[point].seconds += seconds; });
        }
    }

    /// The most idle time that the holder can have in the point.
    [[nodiscard]] double room(std::size_t point, std::size_t holder) const {
        double share = 0;
        if (history_[point] == State::idle || history_[point] == State::working) {
            for (const Holding& holding : history_.holdings(point)) {
                share += holding.holder == holder ? holding.share : 0;
            }
        }
        return share * history_.seconds(point);
    }

    /// A spell's length is known better than its place. So where it juts out of the holder's time, or falls short of
    /// an idle step's edge, the difference is made up at its other end.
    void add(std::size_t holder, IdleSpell spell) {
        std::map<std::size_t, double> parts; // of the working steps
        double difference = 0;
        const auto free_room = [&](std::size_t point) {
            return std::max(room(point, holder) - seconds_[{point, holder}], 0.0);
        };
        each_point({spell.from - slack_, spell.to + slack_}, [&](std::size_t point, double /*seconds*/) {
            if (history_[point] == State::working) {
                parts[point] = 0;
            } else {
                difference -= room(point, holder);
            }
        });
        each_point(spell, [&](std::size_t point, double seconds) {
            const Sharers& sharers = sharers_[point];
            const double own =
                sharers.summed_seconds > 0 ? seconds * sharers.seconds / sharers.summed_seconds : seconds;
            difference += own - (parts.contains(point) ? parts[point] = std::min(own, free_room(point)) : 0);
        });
        difference = std::clamp(difference, -to_seconds(slack_), to_seconds(slack_));
        for (const auto& [point, part] : parts) {
            const double corrected = std::clamp(part + difference, 0.0, free_room(point));
            difference -= corrected - part;
            seconds_[{point, holder}] += corrected;
        }
    }

    struct Sharers {
        double seconds = 0;        ///< in which any holder was idle
        double summed_seconds = 0; ///< over the holders
    };

    const FleetAxis& axis_;
    const StateHistory& history_;
    Duration slack_;                                                ///< by how much a spell's place can be out
    std::map<std::size_t, Sharers> sharers_;                        ///< by point
    std::map<std::pair<std::size_t, std::size_t>, double> seconds_; ///< in working steps, by point and holder
};

} // namespace gpuscope::waste
