#include "server/guard.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using namespace server;

constexpr std::string_view token = "0123456789abcdef";

int status(const Guard& guard, const std::string& host, std::string_view given = token) {
    const auto refusal = guard.refusal({"GET", "", host}, Target::parse("/?token=" + std::string(given)));
    return static_cast<int>(refusal ? refusal->status : Status::ok);
}

TEST(Guard, OnlyTheWholeTokenPasses) {
    const Guard guard(std::string(token), {}, {});
    EXPECT_EQ(status(guard, "localhost", "%30123456789abcdef&other=1"), 200);
    for (const char* wrong : {"", "0", "0123456789abcde", "0123456789abcdeF", "0123456789abcdef0123456789abcdef",
                              "0123456789abcdef%00", "%", "%4"}) {
        EXPECT_EQ(status(guard, "localhost", wrong), 403) << wrong;
    }
    EXPECT_NE(make_token().value(), make_token().value());
    EXPECT_EQ(checked_token(make_token().value() + "\n")->size(), 48U);
    EXPECT_FALSE(checked_token("short"));
    EXPECT_FALSE(checked_token("long enough, but with spaces"));
}

TEST(Guard, OnlyOurOwnNamesPassAtAnyPort) {
    const Guard guard(std::string(token), {}, {"Hub.example"});
    for (const char* host : {"localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:9477", "hub.example:443"}) {
        EXPECT_EQ(status(guard, host), 200) << host;
    }
    for (const char* host : {"other.example", "localhost.other.example", "127.0.0.1.other.example", "192.0.2.1"}) {
        EXPECT_EQ(status(guard, host), 403) << host;
    }
    for (const char* host : {"", "localhost:80@other.example", "[::1", "[localhost]", "localhost:x"}) {
        EXPECT_EQ(status(guard, host), 400) << host;
    }
    const Guard public_guard(std::string(token), {"0.0.0.0"}, {});
    EXPECT_EQ(status(public_guard, "192.0.2.1:9477"), 200);
    EXPECT_EQ(status(public_guard, "other.example"), 403);
}

TEST(Address, APortAloneIsOnLoopback) {
    for (const char* text : {"80", ":80", "localhost:80", "127.0.0.1:80"}) {
        EXPECT_EQ(Address::parse(text).value().text(), "127.0.0.1:80");
    }
    EXPECT_EQ(Address::parse("[::1]:0").value().text(), "[::1]:0");
    for (const char* text : {"", "localhost", "65536", "a:-1", "::1:80", "http://a:80", "a b:80"}) {
        EXPECT_FALSE(Address::parse(text)) << text;
    }
}

} // namespace
} // namespace gpuscope::test
