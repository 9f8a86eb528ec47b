#include "present/json/control_json.hpp"

#include "present/json/json_values.hpp"

namespace gpuscope {

std::string control_line(std::string_view event,
                         std::initializer_list<std::pair<const char*, std::string_view>> texts) {
    json::Json line{{"schema", json::schema}, {"event", event}};
    for (const auto& [key, value] : texts) {
        line[key] = json::text(value);
    }
    return line.dump(-1, ' ', true, json::Json::error_handler_t::replace) + '\n';
}

} // namespace gpuscope
