#pragma once

// Finds a steady period in samples that were taken at random times, even one that is shorter than the time between
// them.

#include <complex>
#include <optional>
#include <span>

#include "base/time.hpp"

namespace gpuscope::iterations {

struct Bearing {
    Instant time;
    /// Where in the loop the sample was: the mean, over that place's arc, of the points of a circle of radius 1.
    std::complex<double> place;
    bool follows = true; ///< The loop has run undisturbed since the one before.
};

struct Rhythm {
    double seconds = 0;
    double spread = 0; ///< the standard deviation of a turn, as a share of it; good to a factor of two
};

std::optional<Rhythm> find_rhythm(std::span<const Bearing> bearings);

} // namespace gpuscope::iterations
