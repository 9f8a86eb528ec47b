#include "present/json/threads_json.hpp"

#include "present/json/json_values.hpp"
#include "present/wording/thread_words.hpp"

namespace gpuscope {

std::string with_threads(std::string_view report_document, std::span<const ThreadUse> threads) {
    json::Json document = json::Json::parse(report_document);
    document["threads"] = json::array_of(threads, [](const ThreadUse& thread) {
        return json::Json{{"pid", thread.pid},
                          {"rank", json::optional(thread.rank)},
                          {"tid", thread.tid},
                          {"name", json::text(thread.name)},
                          {"cpu_percent", json::number(thread.cpu_percent)},
                          {"state", wording::state_word(thread)},
                          {"state_percent", json::number(100 * thread.state_share)},
                          {"waits_in", json::text(thread.waits_in)},
                          {"waits_for", json::text(wording::waits_for(thread))}};
    });
    return json::serialised(document);
}

} // namespace gpuscope
