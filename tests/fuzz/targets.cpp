#include "fuzz/targets.hpp"

#include "fuzz/host.hpp"
#include "fuzz/logs.hpp"
#include "fuzz/marks.hpp"
#include "fuzz/profiles.hpp"
#include "fuzz/prometheus.hpp"
#include "fuzz/python.hpp"
#include "fuzz/remote.hpp"
#include "fuzz/trace.hpp"

namespace gpuscope::test::fuzz {

std::size_t run_target(std::string_view target, std::string_view input) {
    static const std::map<std::string_view, std::size_t (*)(std::string_view)> targets{{"host", run_host},
                                                                                       {"logs", run_logs},
                                                                                       {"marks", run_marks},
                                                                                       {"profiles", run_profiles},
                                                                                       {"prometheus", run_prometheus},
                                                                                       {"python", run_python},
                                                                                       {"remote", run_remote},
                                                                                       {"trace", run_trace}};
    return targets.at(target)(input);
}

} // namespace gpuscope::test::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it so
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    static const std::string target = gpuscope::environment_variable("GPUSCOPE_FUZZ_TARGET").value();
    gpuscope::test::fuzz::run_target(target, {data, size});
    return 0;
}
