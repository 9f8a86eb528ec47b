#pragma once

#include "base/text.hpp"
#include "cli/command.hpp"

namespace gpuscope::cli {

/// Has the option put its name in `given`, so that a check can name one that does not belong.
inline Option noted(Option option, std::string& given) {
    option.set = [set = option.set, name = std::string(split(option.names, ',').back()),
                  &given](const std::string& text) {
        given = name;
        return set(text);
    };
    return option;
}

} // namespace gpuscope::cli
