#pragma once

#include <optional>
#include <span>
#include <vector>

#include "diagnosis/setting.hpp"

namespace gpuscope {

using Stretches = std::span<const evidence::Evidence>;

/// A run's stretches, in three parts of which any may be empty.
struct RunParts {
    Stretches startup;
    Stretches work;
    Stretches shutdown;

    /// All of it, with all but the work set aside.
    [[nodiscard]] evidence::Evidence whole() const;
};

RunParts find_parts(Stretches all, const Setting& setting);

/// Where GPUs run unrelated programs, each has a start-up of its own. Gives one GPU's load with that set aside; none if
/// its program came before `all`.
std::optional<evidence::Load> load_after_startup(Stretches all, const Setting& setting, std::size_t card);

/// Cuts where the behaviour changes.
std::vector<Stretches> cut_into_phases(Stretches work);

evidence::Evidence sum_of(Stretches stretches);

} // namespace gpuscope
