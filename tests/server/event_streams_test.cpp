#include <future>

#include "base/text.hpp"
#include "server/event_streams.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using namespace server;

/// A client whose first event holds up whoever sends it, until `go` is set.
class HeldReply : public Reply {
public:
    void send(Response /*response*/) override {}
    void push(std::string piece) override {
        ++pushes;
        going_.wait();
        has_last = has_last || contains(piece, R"("seconds": 100.000)");
    }
    void write(std::string /*piece*/) override {}
    void finish(bool /*whole*/) override {}
    [[nodiscard]] bool gone() const override { return false; }

    std::promise<void> go;
    std::atomic<int> pushes = 0;
    std::atomic<bool> has_last = false;

private:
    std::shared_future<void> going_ = go.get_future();
};

TEST(EventStreams, SamplingAndScrapesGoOnWhileAnEventIsSentAndTheStreamThenCatchesUp) {
    const auto slow = std::make_shared<HeldReply>();
    EventStreams streams({.interval = 1s});
    const auto add = [&](int second) {
        const auto sample = std::make_shared<const Sample>(Sample{.time = Instant(second * 1s)});
        streams.add({sample, sample});
    };
    streams.subscribe({slow, 60s});
    add(1);
    EXPECT_TRUE(eventually([&] { return slow->pushes == 1; }));
    for (int second = 2; second <= 100; ++second) {
        add(second);
    }
    auto scrape = std::async(std::launch::async, [&] { return streams.diagnose(Instant(100s), 60s); });
    EXPECT_EQ(scrape.wait_for(10s), std::future_status::ready);
    EXPECT_EQ(slow->pushes, 1);
    slow->go.set_value();
    EXPECT_TRUE(eventually([&] { return slow->has_last.load(); }));
    EXPECT_LT(slow->pushes, 10);
}

} // namespace
} // namespace gpuscope::test
