#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/failure.hpp"
#include "platform/background.hpp"

namespace gpuscope {

/// Through NSS, so LDAP's users are found too; that can take any time. Empty if there is none.
std::string look_up_user_name(unsigned uid);

/// The uid for a name or a number, within a time limit.
Result<unsigned> look_up_uid(const std::string& user);

/// Names for uids, looked up in the background and remembered.
class UserNames {
public:
    using LookUp = std::function<std::string(unsigned)>;

    explicit UserNames(LookUp look_up = look_up_user_name) : look_up_(std::move(look_up)) {}

    /// The name if it is known by `deadline`, and the uid in digits until then.
    std::string name(unsigned uid, Instant deadline);

private:
    struct Entry {
        std::string name;
        bool asked = false;
        Pending<std::string> answer;
    };

    LookUp look_up_;
    std::map<unsigned, Entry> entries_;
};

} // namespace gpuscope
