#include "present/json/json_values.hpp"

#include "present/json/api_json.hpp"

namespace gpuscope::json {

std::string serialised(const Json& document) {
    std::string safe;
    for (const char c : document.dump(2, ' ', true, Json::error_handler_t::replace)) {
        if (c == '<') {
            safe += "\\u003c";
        } else {
            safe += c;
        }
    }
    return safe + '\n';
}

std::string line_of(const Json& document) {
    return api::one_line(serialised(document));
}

} // namespace gpuscope::json
