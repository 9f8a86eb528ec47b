#pragma once

// Stacks and hotspots for a made-up report.

#include "diagnosis/report.hpp"

namespace gpuscope::test {

inline Frame user_frame(const std::string& file, int line, const std::string& code,
                        const std::string& function = "main") {
    return {.function = function, .file = file, .line = line, .code = code};
}

inline Frame installed_frame(const std::string& file, const std::string& function, int line = 1) {
    return {.function = function, .file = "/env/lib/python3.12/site-packages/" + file, .line = line};
}

class MadeUpProfile {
public:
    /// The outermost frame comes first.
    StackTime& add(const std::vector<Frame>& frames, double idle_seconds, const std::vector<Frame>& worker = {}) {
        return profile.stacks.emplace_back(interner.stack(frames), interner.stack(worker), idle_seconds);
    }

    void put_into(Report& report) {
        profile.table = std::make_shared<const StackTable>(interner.table);
        report.profile = std::make_shared<const Profile>(profile);
    }

    StackInterner interner;
    Profile profile;
};

} // namespace gpuscope::test
