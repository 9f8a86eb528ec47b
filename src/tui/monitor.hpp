#pragma once

#include <functional>

#include "base/failure.hpp"
#include "model/selection.hpp"
#include "record/plan.hpp"
#include "sampler/options.hpp"
#include "tui/appearance.hpp"

namespace gpuscope::tui {

struct MonitorOptions {
    SamplerOptions sampler;
    Selection selection;
    Appearance appearance;
    bool readonly = false;
    /// Told how each recording that the user made has ended, once the terminal is given back.
    std::function<void(const record::News&)> tell;
};

/// Runs the live monitor until the user quits or the terminal goes away. It fails if it never found a GPU.
Result<void> run_monitor(const MonitorOptions& options);

} // namespace gpuscope::tui
