#include "host/jupyterhub.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace gpuscope {
namespace {

constexpr std::string_view hub_prefix = "jupyter-";

/// Reads each `marker` before two hexadecimal digits as that character, if it is one that users' names hold.
std::string with_escapes_read(std::string_view text, std::string_view marker) {
    std::string plain;
    while (!text.empty()) {
        const std::size_t length = marker.size() + 2;
        // A name does not end in punctuation, so "team-40" has no escape.
        const auto code = text.starts_with(marker) && text.size() > length
                              ? parse_number<unsigned char>(text.substr(marker.size(), 2), 16)
                              : std::nullopt;
        const bool is_escape =
            code && std::string_view("-._@+").find(static_cast<char>(*code)) != std::string_view::npos;
        plain += is_escape ? static_cast<char>(*code) : text.front();
        text.remove_prefix(is_escape ? length : 1);
    }
    return plain;
}

/// SystemdSpawner's service is jupyter-NAME-singleuser. The Littlest JupyterHub's is jupyter-NAME, and so is its
/// account, which tells it from a service such as jupyter-lab.
std::string user_of_service(std::string_view service, std::string_view account) {
    constexpr std::string_view suffix = "-singleuser";
    if (!service.starts_with(hub_prefix)) {
        return "";
    }
    service.remove_prefix(hub_prefix.size());
    if (service.ends_with(suffix)) {
        service.remove_suffix(suffix.size());
    } else if (!account.starts_with(hub_prefix)) {
        return "";
    }
    return with_escapes_read(service, "\\x");
}

/// KubeSpawner's pod and DockerSpawner's container are jupyter-NAME, or jupyter-NAME--SERVER. Three hyphens come before
/// a hash, which means that the name did not fit and was changed.
std::string user_of_container(std::string_view name) {
    if (!name.starts_with(hub_prefix) || contains(name, "---")) {
        return "";
    }
    name.remove_prefix(hub_prefix.size());
    return with_escapes_read(name.substr(0, name.find("--")), "-");
}

/// Whether the first word of `user` is a word of `name`, as with alice@example.org and hub-alice.
bool is_named_after(std::string_view name, std::string_view user) {
    const auto words = [](std::string_view text) {
        std::string lower = lower_case(text);
        std::ranges::replace_if(lower, [](unsigned char each) { return std::isalnum(each) == 0; }, ' ');
        return lower;
    };
    const std::string users_words = words(user);
    std::string_view rest = users_words;
    const std::string_view first = take_word(rest);
    return !first.empty() && is_one_of(first, words(name));
}

bool has_personal_account(const ProcessIdentity& process) {
    constexpr unsigned first_personal_uid = 1000;
    return process.uid >= first_personal_uid && !parse_number<unsigned>(process.user) &&
           !is_one_of(process.user, "nobody nfsnobody jovyan jupyter jupyterhub");
}

} // namespace

std::string jupyterhub_user_of(const ProcessIdentity& process, const Placement& placement) {
    if (std::string user = user_of_service(placement.service, process.user); !user.empty()) {
        return user;
    }
    // In the system's containers an account is only a number that happens to have a name outside.
    const bool in_systems_container = !placement.ref.id.empty() && !placement.ref.rootless_uid;
    const std::string& claim = placement.claimed_hub_user;
    if (!in_systems_container && process.pod.empty()) {
        return !has_personal_account(process) || is_named_after(process.user, claim) ? claim : "";
    }
    const std::string& container = process.pod.empty() ? process.container_name : process.pod;
    // People call their own containers jupyter-gpu too, so there must be another sign of a hub.
    const auto is_server = [](const Ancestor& each) { return is_one_of(each.name, "jupyterhub-sing jupyter-labhub"); };
    if (!claim.empty() || std::ranges::any_of(process.ancestors, is_server)) {
        if (std::string user = user_of_container(container); !user.empty()) {
            return user;
        }
    }
    return container.empty() || is_named_after(container, claim) ? claim : "";
}

} // namespace gpuscope
