#include "record/launcher.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "platform/file.hpp"

namespace gpuscope::record {

std::string job_name(const std::vector<std::string>& command) {
    constexpr auto endings = std::to_array<std::string_view>({".py", ".r", ".m", ".jl", ".sh", ".ipynb"});
    for (const std::string& word : command) {
        const std::string_view name = base_name(word);
        const std::size_t dot = std::min(name.rfind('.'), name.size());
        if (word.find_first_of(" =") == std::string::npos &&
            std::ranges::count(endings, lower_case(name.substr(dot))) > 0) {
            return std::string(name.substr(0, dot));
        }
    }
    return std::string(base_name(command.front()));
}

std::optional<std::string> runs_elsewhere(const std::vector<std::string>& command) {
    constexpr auto wrappers = std::to_array<std::string_view>({"sudo", "env", "time", "nice", "nohup", "timeout"});
    constexpr auto clients = std::to_array<std::string_view>({"docker", "docker-compose", "nvidia-docker", "nerdctl"});
    constexpr auto verbs = std::to_array<std::string_view>({"run", "exec", "start", "up"});
    const auto among = [](const auto& names) {
        return [&names](const std::string& word) { return std::ranges::count(names, base_name(word)) > 0; };
    };
    const auto client = std::ranges::find_if(command, among(clients));
    if (client == command.end() || (client != command.begin() && !among(wrappers)(command.front())) ||
        std::none_of(client, command.end(), among(verbs))) {
        return std::nullopt;
    }
    return formatted(
        "gpuscope cannot follow the job, because {} starts its containers through a daemon. The whole machine is "
        "recorded instead. To record only the job, with its steps, run gpuscope inside the container.",
        base_name(*client));
}

bool runs_apptainer(const std::vector<std::string>& command) {
    return std::ranges::any_of(command, [](const std::string& word) {
        return contains(word, "apptainer") || contains(word, "singularity") || word.ends_with(".sif");
    });
}

} // namespace gpuscope::record
