#pragma once

#include <string>

#include "fleet/waste.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope {

/// docs/json.md describes it. Its keys are a contract: add, never rename.
std::string fleet_json(const Fleet& fleet, const waste::Summary& summary);
/// A report's document, with the fleet's as its key `fleet`.
std::string with_fleet(std::string_view report_document, std::string_view fleet_document);
/// The fleet's page, with its data inside.
std::string fleet_html(std::string_view fleet_document);

/// What it is of, and then as `write_waste`, with the hosts.
void write_fleet(TextLines& out, const Fleet& fleet, const waste::Summary& summary, bool all);
/// What costs most now, and the GPU-hours by user and job.
void write_waste(TextLines& out, const Fleet& fleet, const waste::Summary& summary, bool all);

} // namespace gpuscope
