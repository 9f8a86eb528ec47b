#include "injected/aggregator.hpp"

#include <algorithm>

namespace gpuscope::injected {
namespace {

constexpr std::size_t usual_pieces = std::size_t{1} << 15U;
constexpr std::size_t most_pieces = std::size_t{1} << 19U;
constexpr std::size_t most_blocks = std::size_t{1} << 19U;
constexpr std::size_t most_threads = std::size_t{1} << 16U;

} // namespace

std::map<Nanos, Work>::iterator WorkTimeline::split(Nanos time) {
    const auto next = time >= pieces_.rbegin()->first ? pieces_.end() : pieces_.upper_bound(time);
    const auto before = std::prev(next);
    return before->first == time ? before : pieces_.emplace_hint(next, time, before->second);
}

void WorkTimeline::forget(Nanos settled) {
    while (pieces_.size() > most_pieces ||
           (pieces_.size() > usual_pieces && std::next(pieces_.begin())->first < settled)) {
        pieces_.erase(pieces_.begin());
    }
}

Aggregator::Aggregator(Sums& sums, Outbox& outbox, Nanos start)
    : sums_(sums), outbox_(outbox), thread_name_(outbox.text("thread")), passed_{start, start} {
    for (const char* name :
         {"untraced", "gaps", "setup", "device_copies", "copies_out", "copies_in", "collectives", "kernels"}) {
        work_names_.push_back(outbox.text(name));
    }
}

void Aggregator::add_time(int gpu, Interval span, Work work, int sign) {
    const SumKey what{TraceKind::budget, work_names_[static_cast<std::size_t>(work)], gpu};
    sums_.spread(what, span, [sign](Totals& totals, Nanos nanos) { totals.nanos += sign * nanos; });
}

void Aggregator::cover(int gpu, WorkTimeline& timeline, Interval span, Work work) {
    timeline.cover(span, work, [&](Interval piece, Work before) {
        add_time(gpu, piece, before, -1);
        add_time(gpu, piece, work, 1);
    });
}

void Aggregator::cover_all(Interval span, Work work) {
    common_.cover(span, work, [](Interval, Work) {});
    for (auto& [gpu, timeline] : gpus_) {
        cover(gpu, timeline, span, work);
    }
}

WorkTimeline& Aggregator::timeline_of(int gpu) {
    const auto [found, is_new] = gpus_.try_emplace(gpu);
    if (is_new) {
        add_time(gpu, passed_, Work::untraced, 1);
        const auto& pieces = common_.pieces();
        for (auto piece = pieces.begin(); std::next(piece) != pieces.end(); ++piece) {
            cover(gpu, found->second, {piece->first, std::next(piece)->first}, piece->second);
        }
    }
    return found->second;
}

void Aggregator::pass(Nanos time) {
    for (const auto& [gpu, timeline] : gpus_) {
        add_time(gpu, {passed_.to, time}, Work::untraced, 1);
    }
    passed_.to = std::max(passed_.to, time);
}

void Aggregator::traced(Interval span) {
    cover_all(span, Work::gaps);
}

void Aggregator::hold_until(HeldMemory& memory, Nanos time) {
    if (memory.bytes > 0) {
        sums_.spread(memory.what, {memory.since, time},
                     [&](Totals& totals, Nanos) { totals.amount = std::max(totals.amount, memory.bytes); });
    }
    memory.since = std::max(memory.since, time);
}

void Aggregator::add_memory(const Record& record) {
    HeldMemory& memory = memory_[{record.what.name, record.what.gpu}];
    memory.what = record.what;
    hold_until(memory, record.span.from);
    if (const auto old = memory.blocks.find(record.owner); old != memory.blocks.end()) {
        memory.bytes -= old->second;
        memory.blocks.erase(old);
    }
    if (record.amount > 0 && memory.blocks.size() >= most_blocks) {
        ++sums_.outside_steps({TraceKind::dropped, outbox_.text("too many allocations")}, record.span.from).count;
    } else if (record.amount > 0) {
        memory.blocks.emplace(record.owner, record.amount);
        memory.bytes += record.amount;
        hold_until(memory, memory.since + 1);
    }
}

void Aggregator::add_thread(const Record& record) {
    if (threads_.size() >= most_threads) {
        threads_.clear();
    }
    if (record.owner != 0 && threads_.insert(record.owner).second) {
        ++sums_.at({TraceKind::setup, thread_name_}, record.span.from).count;
    }
}

void Aggregator::add(const Record& record, const WeightedCaller* caller) {
    const SumKey& what = record.what;
    const Nanos nanos = record.span.length();
    // A GPU's clock may be a little ahead of ours.
    const Interval span{std::max(record.span.from, passed_.from), std::min(record.span.to, passed_.to)};
    if (what.gpu != trace::no_gpu) {
        cover(what.gpu, timeline_of(what.gpu), span, record.work);
    } else if (record.work == Work::setup) {
        cover_all(span, Work::setup);
    }
    if (what.kind == TraceKind::memory) {
        add_memory(record);
        return;
    }
    if (what.kind == TraceKind::blocked || what.kind == TraceKind::setup) {
        add_thread(record);
    }
    Totals& totals = sums_.at(what, std::min(span.from, passed_.to));
    totals.add_caller(caller, record.counts ? 1 : 0, what.kind == TraceKind::blocked ? 0 : nanos);
    if (what.kind == TraceKind::kernel || what.kind == TraceKind::collective) {
        const int chip = std::max(multiprocessors_[what.gpu], 1);
        totals.add_timed(nanos);
        totals.amount += record.amount;
        totals.filled += nanos * std::min<std::int64_t>(record.amount, chip) / chip;
    } else if (what.kind == TraceKind::blocked) {
        ++totals.count;
        blocked_.cover(span, Work::gaps, [&](Interval piece, Work) {
            sums_.spread(what, piece, [&](Totals& part, Nanos length) {
                part.nanos += length;
                part.add_caller(caller, 0, length);
            });
        });
    } else if (what.kind == TraceKind::migration && !record.counts) {
        totals.count += record.amount;
    } else {
        totals.count += record.counts ? 1 : 0;
        totals.nanos += nanos;
        totals.amount += record.amount;
    }
}

void Aggregator::settle(Nanos settled) {
    for (auto& [key, memory] : memory_) {
        hold_until(memory, settled);
    }
    for (auto& [gpu, timeline] : gpus_) {
        timeline.forget(settled);
    }
    common_.forget(settled);
    blocked_.forget(settled);
}

void Aggregator::forget_memory(Nanos time) {
    settle(time);
    memory_.clear();
}

} // namespace gpuscope::injected
