#pragma once

#include <string_view>

#include "base/text.hpp"
#include "platform/file.hpp"
#include "process_tree.hpp"

namespace gpuscope::test {

/// The first descendant of that name, or 0.
inline int child_named(int pid, std::string_view name) {
    for (const int each : bench::process_tree(pid)) {
        if (read_value(formatted("/proc/{}/comm", each)) == name) {
            return each;
        }
    }
    return 0;
}

} // namespace gpuscope::test
