#include "diagnosis/ledger/ledger.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace gpuscope {
namespace {

static_assert(std::ranges::all_of(categories,
                                  [](const CategoryInfo& each) { return &info_of(each.category) == &each; }));
static_assert(std::ranges::is_sorted(categories, {}, &CategoryInfo::use));

/// The categories of each use.
constexpr auto branches = [] {
    std::array<std::span<const CategoryInfo>, uses.size()> all;
    for (const UseInfo& each : uses) {
        all.at(static_cast<std::size_t>(each.use)) =
            std::ranges::equal_range(categories, each.use, {}, &CategoryInfo::use);
    }
    return all;
}();

std::span<const CategoryInfo> branch(Use use) {
    return branches[static_cast<std::size_t>(use)];
}

} // namespace

void Ledger::add(Category category, double seconds, Basis basis) {
    seconds = std::max(seconds, 0.0);
    entry(category).seconds += seconds;
    entry(category).certainty += seconds * static_cast<double>(basis);
}

void Ledger::add(const Ledger& other, double weight) {
    for (std::size_t i = 0; i < entries_.size(); ++i) {
        entries_[i].seconds += weight * other.entries_[i].seconds;
        entries_[i].certainty += weight * other.entries_[i].certainty;
    }
}

double Ledger::take(Category category, double most) {
    Entry& from = entry(category);
    const double taken = std::clamp(most, 0.0, from.seconds);
    from.certainty *= taken > 0 ? 1 - (taken / from.seconds) : 1;
    from.seconds -= taken;
    return taken;
}

double Ledger::take(Use use, double most) {
    const double all = (*this)[use];
    double taken = 0;
    for (const CategoryInfo& each : branch(use)) {
        taken += all > 0 ? take(each.category, (*this)[each.category] * (most / all)) : 0;
    }
    return taken;
}

void Ledger::move(Category from, Category to, Basis basis) {
    add(to, take(from, (*this)[from]), basis);
}

double Ledger::rebook(std::initializer_list<Category> from, Category to, double most, Basis basis) {
    double moved = 0;
    for (const Category category : from) {
        moved += take(category, most - moved);
    }
    add(to, moved, basis);
    return moved;
}

void Ledger::limit_basis(Basis best) {
    for (Entry& each : entries_) {
        each.certainty = std::min(each.certainty, each.seconds * static_cast<double>(best));
    }
}

double Ledger::operator[](Use use) const {
    double seconds = 0;
    for (const CategoryInfo& each : branch(use)) {
        seconds += (*this)[each.category];
    }
    return seconds;
}

Basis Ledger::basis(Category category) const {
    const Entry& own = entry(category);
    return static_cast<Basis>(own.seconds > 0 ? std::lround(own.certainty / own.seconds) : 0);
}

double Ledger::total() const {
    double seconds = 0;
    for (const Entry& each : entries_) {
        seconds += each.seconds;
    }
    return seconds;
}

double Ledger::judged() const {
    double seconds = 0;
    for (const Entry& each : std::span(entries_).first(static_cast<std::size_t>(Category::startup))) {
        seconds += each.seconds;
    }
    return seconds;
}

double Ledger::share(Use use) const {
    return judged() > 0 ? (*this)[use] / judged() : 0;
}

double Ledger::share(Category category) const {
    return judged() > 0 ? (*this)[category] / judged() : 0;
}

Category Ledger::largest(Use use) const {
    return std::ranges::max(branch(use), {}, [&](const CategoryInfo& each) { return (*this)[each.category]; }).category;
}

Use Ledger::largest_wait() const {
    return std::ranges::max({Use::copying, Use::cpu_wait, Use::storage_wait, Use::nothing}, {},
                            [&](Use use) { return (*this)[use]; });
}

Reading Ledger::greatest_speedup() const {
    // Without the wait, some of the job's own work must be left to time.
    constexpr double least_rest = 0.01;
    const double rest = 1 - share(largest_wait());
    return rest >= least_rest && share(Use::unknown) < 1 && judged() > 0 ? Reading(1 / rest) : Reason::not_recorded;
}

} // namespace gpuscope
