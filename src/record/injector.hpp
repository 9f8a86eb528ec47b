#pragma once

#include <map>

#include "record/marks/file.hpp"
#include "record/plan.hpp"

namespace gpuscope::record {

/// Arranges for the library of src/injected to be loaded into a job. Its files last as long as this does.
class Injector {
public:
    struct Options {
        bool trace = false;
        bool nvtx = false;
        bool blocking_sync = false;
    };

    /// Puts into the plan what will be done, and a note for what cannot be.
    Injector(Options wanted, Plan& plan, bool for_container);

    /// The variables to add to the job's environment. Empty if nothing is to be injected.
    [[nodiscard]] const std::map<std::string, std::string>& variables() const { return variables_; }

private:
    std::optional<marks::File> sums_;
    std::optional<marks::File> edges_;
    std::map<std::string, std::string> variables_;
};

} // namespace gpuscope::record
