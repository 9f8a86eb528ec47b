#pragma once

#include "model/excerpt.hpp"
#include "stats/series_table.hpp"

namespace gpuscope::series {

/// How far from a moment the nearest readings of every part may lie, where there is no gap.
Duration reach(const RecordingInfo& info);

/// The narrowest multiple of `unit` that cuts `length` into `points` spans at most, of which there are two or more.
Duration width_for(Duration length, std::size_t points, Duration unit);

Result<Table> read_onto(Recording& recording, Axis axis, const Choice& choice);
/// At the readings' own times if there are no more than `points`, and otherwise thinned.
Result<Table> read(const Excerpt& excerpt, std::size_t points, const Choice& choice);

/// The last sample up to `time`, or at the very start the first with readings. It has no GPU if there is none within
/// reach.
Result<Sample> sample_at(Recording& recording, Instant time);
/// The excerpt's last sample, however long before its end that is.
Result<Sample> last_sample(const Excerpt& excerpt);

} // namespace gpuscope::series
