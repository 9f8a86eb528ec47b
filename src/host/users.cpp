#include "host/users.hpp"

#include <algorithm>
#include <vector>

#include <pwd.h>

#include "base/text.hpp"
#include "platform/clock.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t record_buffer_bytes = 16384;
/// A directory service that is down must not collect a thread for every user.
constexpr std::ptrdiff_t most_open_lookups = 8;

} // namespace

std::string look_up_user_name(unsigned uid) {
    passwd record{};
    passwd* found = nullptr;
    std::vector<char> buffer(record_buffer_bytes);
    getpwuid_r(uid, &record, buffer.data(), buffer.size(), &found);
    return found != nullptr ? found->pw_name : "";
}

Result<unsigned> look_up_uid(const std::string& user) {
    if (const auto uid = parse_number<unsigned>(user)) {
        return *uid;
    }
    Pending<Result<unsigned>> answer([user]() -> Result<unsigned> {
        passwd record{};
        passwd* found = nullptr;
        std::vector<char> buffer(record_buffer_bytes);
        getpwnam_r(user.c_str(), &record, buffer.data(), buffer.size(), &found);
        if (found == nullptr) {
            return fail(formatted("There is no user '{}'.", user),
                        "Give a login name, a numeric uid, or a JupyterHub user who has a process on a GPU.");
        }
        return found->pw_uid;
    });
    return answer.take(5s).value_or(fail(
        formatted("The user '{}' could not be looked up, because the user directory (such as LDAP) did not answer.",
                  user),
        "Give the numeric uid instead."));
}

std::string UserNames::name(unsigned uid, Instant deadline) {
    Entry& entry = entries_[uid];
    if (!entry.asked && std::ranges::count_if(entries_, [](const auto& each) { return each.second.answer.open(); }) <
                            most_open_lookups) {
        entry.asked = true;
        entry.answer = Pending<std::string>([look_up = look_up_, uid] { return look_up(uid); });
    } else {
        deadline = {}; // Only a new question is worth a wait: an old one that is still open is stuck.
    }
    if (auto answer = entry.answer.take(deadline - now())) {
        entry.name = std::move(*answer);
    }
    return entry.name.empty() ? std::to_string(uid) : entry.name;
}

} // namespace gpuscope
