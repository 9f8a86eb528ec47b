#pragma once

#include <optional>
#include <set>

#include "diagnosis/window_diagnosis.hpp"
#include "tui/state.hpp"

namespace gpuscope::tui {

/// Keeps the diagnosis that is on the screen. Making one for each frame would cost CPU, and could not be read.
class Diagnoser {
public:
    static constexpr Duration period = 2500ms;

    /// Diagnoses the state's window, which ends at `to`: at once if the user has chosen another window or other GPUs,
    /// and otherwise when `to` has moved and a period has passed by `clock`.
    void update(const WindowDiagnosis& history, const State& state, Instant to, Instant clock);
    /// Makes the next update diagnose in any case.
    void expire() { expired_ = true; }

    /// Null until the first update.
    [[nodiscard]] const Diagnosis* diagnosis() const { return diagnosis_ ? &*diagnosis_ : nullptr; }

private:
    std::optional<Diagnosis> diagnosis_;
    bool expired_ = true;
    std::size_t window_ = 0;
    std::set<int> unwatched_;
    Instant to_;
    Instant due_;
};

} // namespace gpuscope::tui
