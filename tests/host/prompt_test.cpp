#include "host/prompt.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

// What takes a real terminal is in system/prompt_test.cpp.

namespace gpuscope::test {
namespace {

/// Of a job without a terminal that has these commands.
Reading prompt_of(const std::vector<std::string>& commands) {
    const ProcStat stat;
    std::vector<ProcessIdentity> identities;
    identities.reserve(commands.size());
    std::vector<LivingProcess> job;
    for (const std::string& command : commands) {
        identities.push_back({.name = command.substr(0, command.find(' ')), .command = command, .arguments = command});
        std::ranges::replace(identities.back().arguments, ' ', '\0');
        job.push_back({&identities.back(), &stat});
    }
    return read_prompt(Sandbox().root(), 0, job);
}

TEST(Prompt, ANotebooksKernelOrAnIdeMayAlwaysBeWaiting) {
    const std::string kernel = "python -Xfrozen_modules=off -m ipykernel_launcher -f k.json";
    for (const char* command : {"python -m ipykernel -f k.json", "R --slave -e IRkernel::main() --args k.json",
                                "rsession -u me", "MATLAB -desktop"}) {
        EXPECT_EQ(prompt_of({command}), 100) << command;
    }
    EXPECT_EQ(prompt_of({"python /bin/jupyter-lab", kernel}), 100);
    EXPECT_FALSE(prompt_of({"python /bin/papermill a.ipynb", kernel}).known());
    for (const char* command : {"python train.py", "pip install ipykernel", "MATLAB -batch main"}) {
        EXPECT_FALSE(prompt_of({command}).known()) << command;
    }
}

} // namespace
} // namespace gpuscope::test
