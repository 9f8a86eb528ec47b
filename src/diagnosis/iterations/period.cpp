#include "diagnosis/iterations/period.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

// Two samples that are a time t apart lie at an angle of 2 pi t / period from each other. Because turns vary, that
// angle blurs as t grows. Each period and spread is scored by how well this fits all pairs of samples.

namespace gpuscope::iterations {
namespace {

using std::numbers::pi;

/// Samples' times are whole milliseconds, and so are all times here.
constexpr double shortest_ms = 3;
constexpr std::size_t longest_lag_ms = 2000;
constexpr std::array spreads{0.01, 0.025, 0.05, 0.1, 0.2};
/// Of the fit that a loop of that period would give. An inner loop, or the alias of a shorter period, gives less.
constexpr double least_strength = 0.35;
/// A short place in the loop scores nearly as well at a half or a third of the period.
constexpr double overtone_margin = 0.6;

/// The pairs of samples that are one time apart.
struct Lag {
    std::complex<double> sum;
    double pairs = 0;
};

struct Fit {
    double period_ms = 0;
    double spread = 0;
    double score = 0; ///< in standard deviations of what chance gives
    double strength = 0;
};

std::vector<Lag> sum_lags(std::span<const Bearing> bearings) {
    std::vector<Lag> lags;
    for (std::size_t last = 1; last < bearings.size(); ++last) {
        for (std::size_t first = last; first > 0 && bearings[first].follows; --first) {
            const auto lag = static_cast<std::size_t>((bearings[last].time - bearings[first - 1].time + 500us) / 1ms);
            if (lag >= longest_lag_ms) {
                break;
            }
            lags.resize(std::max(lags.size(), lag + 1));
            lags[lag].sum += bearings[last].place * std::conj(bearings[first - 1].place);
            lags[lag].pairs += 1;
        }
    }
    return lags;
}

/// The time after which the angle has blurred away.
double memory_ms(double period_ms, double spread) {
    return period_ms / (2 * pi * pi * spread * spread);
}

/// `power` is the mean square of the places.
Fit fit_of(std::span<const Lag> lags, double power, double period_ms, double spread) {
    const double memory = memory_ms(period_ms, spread);
    const std::complex<double> rate(-1 / memory, -2 * pi / period_ms);
    const std::complex<double> step = std::exp(rate);
    // Samples that are closer together are alike in any program, loop or not.
    const double first = std::ceil(period_ms / 2);
    const auto end = std::min(lags.size(), static_cast<std::size_t>(first + (3 * memory)));
    const std::complex<double> start = std::exp(rate * first);
    double real = start.real();
    double imaginary = start.imag();
    double fit = 0;
    double weight = 0;
    for (auto lag = static_cast<std::size_t>(first); lag < end; ++lag) {
        const Lag& each = lags[lag];
        fit += (each.sum.real() * real) - (each.sum.imag() * imaginary);
        weight += each.pairs * ((real * real) + (imaginary * imaginary));
        const double turned = (real * step.real()) - (imaginary * step.imag());
        imaginary = (real * step.imag()) + (imaginary * step.real());
        real = turned;
    }
    return weight > 0 ? Fit{period_ms, spread, fit / (power * std::sqrt(weight / 2)), fit / (weight * power * power)}
                      : Fit();
}

/// Whether chance would give so good a fit less than once in a thousand runs.
bool is_beyond_chance(const Fit& fit, double all_ms, double reach_ms) {
    // A score is a sum over parts that each keep the beat, so it has a gamma distribution. This makes that a normal
    // one.
    const double parts = std::max(all_ms / (2 * std::min(memory_ms(fit.period_ms, fit.spread), reach_ms)), 1.0);
    const double normal =
        3 * std::sqrt(parts) * (std::cbrt(1 + (fit.score / std::sqrt(parts))) - 1 + (1 / (9 * parts)));
    const double tries = all_ms / (parts * fit.period_ms);
    return tries * std::erfc(normal / std::numbers::sqrt2) / 2 < 0.001;
}

} // namespace

std::optional<Rhythm> find_rhythm(std::span<const Bearing> bearings) {
    const std::vector<Lag> lags = sum_lags(bearings);
    double power = 0;
    for (const Bearing& each : bearings) {
        power += std::norm(each.place) / static_cast<double>(bearings.size());
    }
    const auto reach = static_cast<double>(lags.size());
    std::vector<Fit> fits{Fit()};
    for (const double spread : spreads) {
        for (double period = shortest_ms; period < reach / 3;) {
            fits.push_back(fit_of(lags, power, period, spread));
            period *= 1 + std::min(period / (4 * std::min(2 * memory_ms(period, spread), reach)), 0.02);
        }
    }
    Fit best = std::ranges::max(fits, {}, &Fit::score);
    const double least = overtone_margin * best.score;
    for (Fit slower = best; slower.score >= least && slower.score > 0;) {
        best = slower;
        slower = std::ranges::max(
            fits, {}, [&](const Fit& each) { return each.period_ms > 1.7 * best.period_ms ? each.score : 0; });
    }
    // Turns that vary most have a long tail, so their mean is not the period that fits best.
    if (best.spread == spreads.back() || best.strength < least_strength ||
        !is_beyond_chance(best, 1000 * to_seconds(bearings.back().time - bearings.front().time), reach)) {
        return std::nullopt;
    }
    return Rhythm{best.period_ms / 1000, best.spread};
}

} // namespace gpuscope::iterations
