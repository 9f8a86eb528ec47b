#include "support/http.hpp"

namespace gpuscope::test {
namespace {

/// It only ends a failing test.
constexpr Duration patience = 60s;

void join_chunks(Answer& answer, std::string_view rest) {
    while (contains(rest, "\r\n") && !answer.whole) {
        const std::size_t size = std::stoul(std::string(take_until(rest, '\n')), nullptr, 16);
        answer.body += rest.substr(0, size);
        rest.remove_prefix(std::min(size + 2, rest.size()));
        answer.whole = size == 0;
    }
}

} // namespace

Answer read_answer(Client& client) {
    std::string text;
    for (const Instant end = now() + patience; !client.closed() && now() < end;) {
        text += client.read(1s);
    }
    const std::size_t end_of_head = text.find("\r\n\r\n");
    if (end_of_head == std::string::npos) {
        return {};
    }
    Answer answer{.status = std::stoi(text.substr(text.find(' '), 4)), .head = text.substr(0, end_of_head + 2)};
    if (contains(answer.head, "Transfer-Encoding: chunked")) {
        join_chunks(answer, std::string_view(text).substr(end_of_head + 4));
    } else {
        answer.body = text.substr(end_of_head + 4);
        answer.whole = value_of(answer.head, "Content-Length:") == std::to_string(answer.body.size());
    }
    return answer;
}

Answer ask(std::uint16_t port, std::string_view request) {
    Client client(port);
    client.send(request);
    return read_answer(client);
}

Answer get(std::uint16_t port, std::string_view target, std::string_view host) {
    Client client(port);
    client.get(target, host);
    return read_answer(client);
}

EventStream::EventStream(std::uint16_t port, std::string_view target) : client_(port) {
    client_.send(formatted("GET {} HTTP/1.0\r\nHost: localhost\r\n\r\n", target)); // That version has no chunks.
}

Json EventStream::next(std::string_view name, const std::function<bool(Json)>& wanted) {
    for (const Instant end = now() + patience; now() < end;) {
        const std::size_t length = unread_.find("\n\n");
        if (length == std::string::npos) {
            if (client_.closed()) {
                break;
            }
            unread_ += client_.read(1s);
            continue;
        }
        const std::string event = unread_.substr(0, length);
        unread_.erase(0, length + 2);
        if (value_of(event, "event:") == name) {
            if (Json data = Json::parse(value_of(event, "data:").value_or("")); wanted(data)) {
                return data;
            }
        }
    }
    return {};
}

Json data_of(std::string_view page) {
    constexpr std::string_view tag = R"(<script type="application/json" id="data">)";
    page.remove_prefix(page.find(tag) + tag.size());
    return Json::parse(page.substr(0, page.find("</script>")));
}

} // namespace gpuscope::test
