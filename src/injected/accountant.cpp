#include "injected/accountant.hpp"

#include <algorithm>

namespace gpuscope::injected {
namespace {

constexpr std::size_t usual_pieces = std::size_t{1} << 15U;
constexpr std::size_t most_pieces = std::size_t{1} << 19U;
constexpr std::size_t most_blocks = std::size_t{1} << 19U;
constexpr std::size_t most_threads = std::size_t{1} << 16U;

} // namespace

std::map<Nanos, Work>::iterator Canvas::split(Nanos time) {
    const auto next = time >= pieces_.rbegin()->first ? pieces_.end() : pieces_.upper_bound(time);
    const auto before = std::prev(next);
    return before->first == time ? before : pieces_.emplace_hint(next, time, before->second);
}

void Canvas::forget(Nanos settled) {
    while (pieces_.size() > most_pieces ||
           (pieces_.size() > usual_pieces && std::next(pieces_.begin())->first < settled)) {
        pieces_.erase(pieces_.begin());
    }
}

Accountant::Accountant(Ledger& ledger, Outbox& outbox, Nanos start)
    : ledger_(ledger), outbox_(outbox), thread_name_(outbox.text("thread")), passed_{start, start} {
    for (const char* name :
         {"untraced", "gaps", "setup", "device_copies", "copies_out", "copies_in", "collectives", "kernels"}) {
        work_names_.push_back(outbox.text(name));
    }
}

void Accountant::book(int gpu, Span span, Work work, int sign) {
    const Topic topic{TraceKind::budget, work_names_[static_cast<std::size_t>(work)], gpu};
    ledger_.spread(topic, span, [sign](Totals& totals, Nanos nanos) { totals.nanos += sign * nanos; });
}

void Accountant::paint(int gpu, Canvas& canvas, Span span, Work work) {
    canvas.paint(span, work, [&](Span piece, Work before) {
        book(gpu, piece, before, -1);
        book(gpu, piece, work, 1);
    });
}

void Accountant::paint_all(Span span, Work work) {
    common_.paint(span, work, [](Span, Work) {});
    for (auto& [gpu, canvas] : gpus_) {
        paint(gpu, canvas, span, work);
    }
}

Canvas& Accountant::canvas_of(int gpu) {
    const auto [found, is_new] = gpus_.try_emplace(gpu);
    if (is_new) {
        book(gpu, passed_, Work::untraced, 1);
        const auto& pieces = common_.pieces();
        for (auto piece = pieces.begin(); std::next(piece) != pieces.end(); ++piece) {
            paint(gpu, found->second, {piece->first, std::next(piece)->first}, piece->second);
        }
    }
    return found->second;
}

void Accountant::pass(Nanos time) {
    for (const auto& [gpu, canvas] : gpus_) {
        book(gpu, {passed_.to, time}, Work::untraced, 1);
    }
    passed_.to = std::max(passed_.to, time);
}

void Accountant::traced(Span span) {
    paint_all(span, Work::gaps);
}

void Accountant::hold_until(Holding& holding, Nanos time) {
    if (holding.bytes > 0) {
        ledger_.spread(holding.topic, {holding.since, time},
                       [&](Totals& totals, Nanos) { totals.amount = std::max(totals.amount, holding.bytes); });
    }
    holding.since = std::max(holding.since, time);
}

void Accountant::add_memory(const Record& record) {
    Holding& holding = holdings_[{record.topic.name, record.topic.gpu}];
    holding.topic = record.topic;
    hold_until(holding, record.span.from);
    if (const auto old = holding.blocks.find(record.owner); old != holding.blocks.end()) {
        holding.bytes -= old->second;
        holding.blocks.erase(old);
    }
    if (record.amount > 0 && holding.blocks.size() >= most_blocks) {
        ++ledger_.loose({TraceKind::dropped, outbox_.text("too many allocations")}, record.span.from).count;
    } else if (record.amount > 0) {
        holding.blocks.emplace(record.owner, record.amount);
        holding.bytes += record.amount;
        hold_until(holding, holding.since + 1);
    }
}

void Accountant::add_thread(const Record& record) {
    if (threads_.size() >= most_threads) {
        threads_.clear();
    }
    if (record.owner != 0 && threads_.insert(record.owner).second) {
        ++ledger_.at({TraceKind::setup, thread_name_}, record.span.from).count;
    }
}

void Accountant::add(const Record& record) {
    const Topic& topic = record.topic;
    const Nanos nanos = record.span.length();
    // A GPU's clock may be a little ahead of ours.
    const Span span{std::max(record.span.from, passed_.from), std::min(record.span.to, passed_.to)};
    if (topic.gpu != trace::no_gpu) {
        paint(topic.gpu, canvas_of(topic.gpu), span, record.work);
    } else if (record.work == Work::setup) {
        paint_all(span, Work::setup);
    }
    if (topic.kind == TraceKind::memory) {
        add_memory(record);
        return;
    }
    if (topic.kind == TraceKind::blocked || topic.kind == TraceKind::setup) {
        add_thread(record);
    }
    Totals& totals = ledger_.at(topic, std::min(span.from, passed_.to));
    if (topic.kind == TraceKind::kernel || topic.kind == TraceKind::collective) {
        const int chip = std::max(multiprocessors_[topic.gpu], 1);
        totals.add_timed(nanos);
        totals.amount += record.amount;
        totals.filled += nanos * std::min<std::int64_t>(record.amount, chip) / chip;
    } else if (topic.kind == TraceKind::blocked) {
        ++totals.count;
        blocked_.paint(span, Work::gaps, [&](Span piece, Work) {
            ledger_.spread(topic, piece, [](Totals& part, Nanos length) { part.nanos += length; });
        });
    } else if (topic.kind == TraceKind::migration && !record.counts) {
        totals.count += record.amount;
    } else {
        totals.count += record.counts ? 1 : 0;
        totals.nanos += nanos;
        totals.amount += record.amount;
    }
}

void Accountant::settle(Nanos settled) {
    for (auto& [key, holding] : holdings_) {
        hold_until(holding, settled);
    }
    for (auto& [gpu, canvas] : gpus_) {
        canvas.forget(settled);
    }
    common_.forget(settled);
    blocked_.forget(settled);
}

void Accountant::forget_memory(Nanos time) {
    settle(time);
    holdings_.clear();
}

} // namespace gpuscope::injected
