#pragma once

#include "base/text.hpp"
#include "cli/command.hpp"

namespace gpuscope::cli {

/// Makes the option store its name in `given` when it is used, so that an error can name a misplaced option.
inline Option noted(Option option, std::string& given) {
    option.set = [set = option.set, name = std::string(split(option.names, ',').back()),
                  &given](const std::string& text) {
        given = name;
        return set(text);
    };
    return option;
}

} // namespace gpuscope::cli
