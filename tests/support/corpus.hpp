#pragma once

#include "diagnosis/report.hpp"

namespace gpuscope::test {

/// The names of the real recordings in tests/data/corpus.
std::vector<std::string> corpus_names();
/// The name may also be that of a folder of tasks. Throws if it cannot be read.
Report corpus_report(const std::string& name);

} // namespace gpuscope::test
