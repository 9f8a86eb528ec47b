#pragma once

#include "client.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {

using bench::Client;

struct Answer {
    int status = 0; ///< 0 if none came
    std::string head;
    std::string body;
    bool whole = false; ///< It is as long as it said, or has its last chunk.

    [[nodiscard]] Json json() const { return Json::parse(body); }
};

/// Reads until the server closes the connection.
Answer read_answer(Client& client);
/// Sends the bytes on a new connection.
Answer ask(std::uint16_t port, std::string_view request);
Answer get(std::uint16_t port, std::string_view target, std::string_view host = "localhost");

/// A client of server-sent events.
class EventStream {
public:
    EventStream(std::uint16_t port, std::string_view target);

    /// The data of the next event of that name that satisfies `wanted`; null if none comes.
    Json next(std::string_view name, const std::function<bool(Json)>& wanted = [](const Json&) { return true; });

private:
    Client client_;
    std::string unread_;
};

/// The data in a page.
Json data_of(std::string_view page);

} // namespace gpuscope::test
