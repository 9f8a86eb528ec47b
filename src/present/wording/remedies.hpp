#pragma once

#include "present/wording/conclusions.hpp"

namespace gpuscope::wording {

/// What to do: the general remedy, then the calls and settings of the framework that is loaded, then Slurm's.
std::string remedy_text(Remedy remedy, Frameworks loaded, bool under_slurm);

/// A conclusion's `own` advice, then its remedy, and then the offer of a trace if that would remove a doubt.
std::string advice_text(const Conclusion& conclusion, const Wording& wording, std::string own);

/// "PyTorch": the one that advice is given for. Empty if none is known.
std::string_view framework_name(Frameworks loaded);

} // namespace gpuscope::wording
