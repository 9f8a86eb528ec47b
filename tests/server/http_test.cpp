#include <sys/resource.h>
#include <unistd.h>

#include <mutex>
#include <thread>

#include "platform/file.hpp"
#include "server/http.hpp"
#include "support/http.hpp"

namespace gpuscope::test {
namespace {

using namespace server;

/// Its /stream is kept open for the test to write to, and any other path is echoed.
class Http : public testing::Test {
protected:
    ~Http() override {
        server_->stop();
        streams_.clear();
    }

    void start(Limits limits = {}) {
        server_ = HttpServer::listen({.port = 0}, {{"X-Every", "answer"}}, limits).value();
        port = server_->address().port;
        server_->start([this](const Request& request, const std::shared_ptr<Reply>& reply) {
            reply->send({.body = request.target, .streamed = request.target == "/stream", .heartbeat = ":beat"});
            if (request.target == "/stream") {
                const std::scoped_lock lock(mutex_);
                streams_.push_back(reply);
            }
        });
    }

    std::shared_ptr<Reply> open_stream(Client& client) {
        client.get("/stream");
        EXPECT_THAT(client.read(30s), HasSubstr("200 OK"));
        const std::scoped_lock lock(mutex_);
        return streams_.back();
    }

    std::uint16_t port = 0;

private:
    std::unique_ptr<HttpServer> server_;
    std::mutex mutex_;
    std::vector<std::shared_ptr<Reply>> streams_;
};

TEST_F(Http, ARequestMayComeByteByByte) {
    start();
    Client client(port);
    for (const char byte : std::string_view("GET /slow HTTP/1.1\r\nHost: a\r\n\r\n")) {
        client.send({&byte, 1});
        std::this_thread::sleep_for(1ms);
    }
    const Answer answer = read_answer(client);
    EXPECT_EQ(answer.body, "/slow");
    EXPECT_TRUE(answer.whole);
    EXPECT_EQ(ask(port, "HEAD /abc HTTP/1.1\r\n\r\n").body, "");
}

TEST_F(Http, WhatIsTooLargeOrNoHttpIsRefusedWithARemedy) {
    start();
    std::string many_headers;
    while (many_headers.size() < 40'000) {
        many_headers += "A: b\r\n";
    }
    const std::vector<std::pair<std::string, int>> cases{
        {"GET /" + std::string(40'000, 'a'), 431},
        {"GET / HTTP/1.1\r\n" + many_headers + "\r\n", 431},
        {"POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", 413},
        {"GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffffffff\r\n", 413},
        {"\x16\x03\x01 hello\r\n\r\n", 400}};
    for (const auto& [request, status] : cases) {
        const Answer answer = ask(port, request);
        ASSERT_EQ(answer.status, status) << request.substr(0, 60);
        EXPECT_THAT(answer.head, HasSubstr("X-Every: answer"));
        EXPECT_TRUE(answer.json()["remedy"].is_string());
    }
}

TEST_F(Http, ARequestThatNeverEndsIsCutOff) {
    start({.request_time = 50ms});
    EXPECT_EQ(ask(port, "GET / HTTP/1.1\r\nHost:").status, 408);
}

TEST_F(Http, IdleConnectionsMakeRoomButBusyOnesDoNot) {
    start({.connections = 2});
    Client oldest(port);
    const Client idle(port);
    EXPECT_EQ(get(port, "/").status, 200);
    EXPECT_EQ(read_answer(oldest).status, 0);

    Client first(port);
    const auto stream = open_stream(first);
    Client second(port);
    open_stream(second);
    EXPECT_EQ(get(port, "/").status, 503);
    stream->finish(false);
    ASSERT_TRUE(eventually([&] { return stream->gone(); }));
    EXPECT_EQ(get(port, "/").status, 200);
}

/// Uses up this process's descriptors for as long as it lives.
class NoDescriptors {
public:
    NoDescriptors() {
        getrlimit(RLIMIT_NOFILE, &before_);
        const rlimit low{256, before_.rlim_max};
        setrlimit(RLIMIT_NOFILE, &low);
        for (int fd = dup(0); fd >= 0; fd = dup(0)) {
            taken_.emplace_back(fd);
        }
    }
    NoDescriptors(const NoDescriptors&) = delete;
    NoDescriptors& operator=(const NoDescriptors&) = delete;
    ~NoDescriptors() { setrlimit(RLIMIT_NOFILE, &before_); }

    void free_one() { taken_.pop_back(); }

private:
    rlimit before_{};
    std::vector<Descriptor> taken_;
};

TEST_F(Http, ItAnswersWhileDescriptorsHaveRunOutAndAfterwards) {
    start();
    {
        NoDescriptors shortage;
        shortage.free_one(); // for the client
        EXPECT_EQ(get(port, "/first").body, "/first");
        EXPECT_EQ(get(port, "/second").body, "/second");
    }
    EXPECT_EQ(get(port, "/after").body, "/after");
}

TEST_F(Http, AClientThatFallsBehindIsDroppedWhileOthersGetAll) {
    start({.backlog_bytes = 100'000});
    Client slow(port);
    const auto to_slow = open_stream(slow);
    Client quick(port);
    const auto to_quick = open_stream(quick);
    const std::string piece(50'000, 'x');
    for (int i = 0; i < 2000 && !to_slow->gone(); ++i) {
        to_slow->push(piece);
        to_quick->push(piece);
        for (std::ptrdiff_t got = 0; got < std::ssize(piece); got += std::ranges::count(quick.read(30s), 'x')) {
            ASSERT_FALSE(quick.closed());
        }
    }
    EXPECT_TRUE(to_slow->gone());
    EXPECT_FALSE(to_quick->gone());
}

TEST_F(Http, ADownloadWaitsForItsClientButNotForEver) {
    start({.stall_time = 200ms});
    Client stalled(port);
    const auto reply = open_stream(stalled);
    for (int i = 0; i < 2000 && !reply->gone(); ++i) {
        reply->write(std::string(65536, 'x'));
    }
    EXPECT_TRUE(reply->gone());
}

TEST_F(Http, ASilentStreamHasAHeartbeatAndNoticesItsClientLeave) {
    start({.silence = 20ms});
    std::optional<Client> client(port);
    const auto reply = open_stream(*client);
    EXPECT_TRUE(eventually([&] { return contains(client->read(1s), ":beat"); }));
    client.reset();
    EXPECT_TRUE(eventually([&] { return reply->gone(); }));
}

} // namespace
} // namespace gpuscope::test
