#pragma once

#include "diagnosis/report.hpp"
#include "present/document/document.hpp"

namespace gpuscope {

/// The verdict and time budget of each of these steps; of a run without steps, of its phases. Nothing if that would
/// only repeat the run's.
void write_budget_table(Document& document, const Report& report, const std::vector<const StepReport*>& steps);

/// Who held each GPU's memory at its fullest, and what each of these steps needed.
void write_memory_tables(Document& document, const Report& report, const std::vector<const StepReport*>& steps);

} // namespace gpuscope
