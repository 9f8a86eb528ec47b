#pragma once

#include "diagnosis/diagnosis.hpp"
#include "model/recording.hpp"
#include "present/json/json_values.hpp"

// Each gives keys that are added to the object of a run, a step or a GPU.

namespace gpuscope::json {

/// `verdict`, `confidence`, `evidence`, `advice` and `budget`.
Json assessment_json(const Assessment& assessment);
/// An array. Times count from the start of `info`.
Json findings_json(const std::vector<Finding>& findings, const RecordingInfo& info);
/// An assessment's keys, `healthy`, `beside`, `findings`, `phases` and `frameworks`.
Json diagnosis_json(const Diagnosis& diagnosis, const RecordingInfo& info);

Json memory_json(const MemoryUse& memory);
/// An assessment's keys and `memory`.
Json gpu_diagnosis_json(const GpuDiagnosis& gpu, const RecordingInfo& info);

} // namespace gpuscope::json
