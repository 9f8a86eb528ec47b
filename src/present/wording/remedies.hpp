#pragma once

#include "present/wording/conclusions.hpp"

namespace gpuscope::wording {

/// The one change to make: Slurm's where it has one, else that for the framework that is loaded, else the general one.
std::string remedy_text(Remedy remedy, Frameworks loaded, bool under_slurm, Vendor vendor = Vendor::nvidia);

/// "PyTorch": the one that advice is given for. Empty if none is known.
std::string_view framework_name(Frameworks loaded);

} // namespace gpuscope::wording
