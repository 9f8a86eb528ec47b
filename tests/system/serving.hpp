#pragma once

#include "support/http.hpp"
#include "system/recording.hpp"

namespace gpuscope::test {

/// Runs `gpuscope serve` on a free port.
class Serving : public Recorded {
protected:
    Serving() { environment["GPUSCOPE_TOKEN"] = std::nullopt; }

    void serve(Words arguments = {}) {
        arguments.insert(arguments.begin(), {"serve", "--listen", "127.0.0.1:0"});
        printed = server.emplace(launch(arguments)).read_until("\n", 60s).value();
        served = bench::Served::parse(printed).value();
    }

    [[nodiscard]] std::string with_token(const std::string& target) const {
        return target + (contains(target, "?") ? "&" : "?") + "token=" + served.token;
    }
    [[nodiscard]] Answer fetch(const std::string& target) const { return get(served.port, with_token(target)); }
    /// The document of a route that answers well.
    [[nodiscard]] Json api(const std::string& route) const {
        const Answer answer = fetch("/api/" + route);
        EXPECT_EQ(answer.status, 200) << answer.body;
        return answer.json();
    }
    [[nodiscard]] EventStream events(const std::string& query = "") const {
        return {served.port, with_token("/api/events" + query)};
    }

    std::optional<Child> server;
    std::string printed;
    bench::Served served;
};

} // namespace gpuscope::test
