#pragma once

#include <string>

#include "model/sample.hpp"

// What is stored of a GPU as JSON, because it is seldom written and has many shapes.

namespace gpuscope::store {

/// All of a GpuSample that seldom changes. It is stored when it does.
struct GpuState {
    GpuState() { reasons.fill(Reason::not_recorded); }

    /// Takes over the sample's. True if that changed anything.
    bool update(const GpuSample& gpu);
    /// Makes every reading unknown, for its reason.
    void apply(GpuSample& gpu) const;
    bool operator==(const GpuState&) const = default;

    GpuStatus status = GpuStatus::ok;
    Failure problem;
    PerMetric<GpuMetric, Reason> reasons; ///< why each metric was last unknown
    Reason processes_unknown = Reason::not_recorded;
    Reason xids_unknown = Reason::not_recorded;
    bool mig = false;
    std::vector<Slice> slices;
    bool memory_shared_with_host = false;
};

/// Early files call a GPU lost, with this cause, when it was our own helper that had died.
inline constexpr std::string_view early_unreached_cause = "the driver cannot be reached";

std::string state_json(const GpuState& state);
/// What the text lacks or garbles keeps its default.
GpuState parse_state(std::string_view json);

std::string properties_json(const Properties& properties);
Properties parse_properties(std::string_view json);

} // namespace gpuscope::store
