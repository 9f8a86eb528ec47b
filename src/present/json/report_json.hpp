#pragma once

// The documents of `report` and `compare`, which docs/reference/json.md describes. Their keys are a contract: add,
// never rename.

#include "diagnosis/report.hpp"
#include "fleet/waste.hpp"
#include "present/document/comparison_document.hpp"

namespace gpuscope {

std::string report_json(const Report& report);
/// With what the page shows of it. `name` is that of the input.
std::string report_json_with_document(const Report& report, std::string_view name);
/// The part of it that describes the recording, which the exports have too.
std::string facts_json(const RecordingInfo& info);

std::string comparison_json(const Comparison& comparison, const ComparedFiles& files);

/// With `for_page`, it also has the tables that the page shows.
std::string fleet_json(const Fleet& fleet, const waste::Summary& summary, bool for_page = false);
/// A report's document, with the fleet's as its key `fleet`.
std::string with_fleet(std::string_view report_document, std::string_view fleet_document);
/// The fleet's page, with its data inside.
std::string fleet_html(std::string_view fleet_document);

} // namespace gpuscope
