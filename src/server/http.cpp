#include "server/http.hpp"

#include <fcntl.h>

#include <algorithm>
#include <thread>

#include "platform/file.hpp"
#include "server/connection.hpp"

namespace gpuscope::server {
namespace {

using Tcp = asio::ip::tcp;

/// After an error such as running out of descriptors, which accepting again at once would only repeat.
constexpr Duration accept_pause = 100ms;
/// Beyond the limit, this many more are told why they are turned away. Others are only closed.
constexpr std::size_t most_refusals = 16;

class Listener final : public HttpServer {
public:
    Listener(Headers headers, Limits limits) {
        service_.headers = std::move(headers);
        service_.limits = limits;
    }
    ~Listener() override { Listener::stop(); }

    Result<void> bind(const Address& wanted) {
        ErrorCode error;
        const auto found = Tcp::resolver(service_.context)
                               .resolve(wanted.host, std::to_string(wanted.port), Tcp::resolver::passive, error);
        if (error || found.empty()) {
            return fail(formatted("The name {} has no address.", wanted.host), local_address_remedy);
        }
        try {
            acceptor_ = Tcp::acceptor(service_.context, found.begin()->endpoint());
            acceptor_.non_blocking(true);
            keep_spare();
            address_ = {acceptor_.local_endpoint().address().to_string(), acceptor_.local_endpoint().port()};
            return {};
        } catch (const boost::system::system_error& failure) {
            return tl::unexpected(cannot_listen(wanted, failure.code().value()));
        }
    }

    [[nodiscard]] Address address() const override { return address_; }

    void start(Handler handler) override {
        service_.handler = std::move(handler);
        accept();
        thread_ = std::thread([this] { service_.context.run(); });
    }

    void stop() override {
        if (thread_.joinable()) {
            service_.context.stop();
            thread_.join();
            for (const auto& connection : living()) {
                connection->close();
            }
        }
    }

private:
    /// It waits for a client first, because without descriptors `accept` fails even if there is none.
    void accept(bool failed_before = false) {
        acceptor_.async_wait(Tcp::acceptor::wait_read, [this, failed_before](ErrorCode error) {
            Tcp::socket socket(service_.context);
            keep_spare();
            if (acceptor_.accept(socket, error) && error != asio::error::would_block && failed_before) {
                free_a_descriptor();
                std::ignore = acceptor_.accept(socket, error);
            }
            if (!error) {
                admit(std::move(socket));
            }
            if (!error || error == asio::error::would_block) {
                accept();
                return;
            }
            pause_.expires_after(accept_pause);
            pause_.async_wait([this](ErrorCode) { accept(true); });
        });
    }

    void keep_spare() {
        if (!spare_.valid()) {
            spare_ = Descriptor(fcntl(acceptor_.native_handle(), F_DUPFD_CLOEXEC, 0));
        }
    }

    /// So that the server still answers, one client at a time, while the process has no descriptors left.
    void free_a_descriptor() {
        const auto others = living();
        const auto idle = std::ranges::find_if(others, [](const auto& other) { return !other->busy(); });
        if (idle != others.end()) {
            (*idle)->close();
        } else {
            spare_ = {};
        }
    }

    /// The oldest first.
    std::vector<std::shared_ptr<Connection>> living() {
        std::vector<std::shared_ptr<Connection>> all;
        std::erase_if(connections_, [&](const std::weak_ptr<Connection>& each) {
            const auto connection = each.lock();
            return !connection || !connection->is_open() || !all.emplace_back(connection);
        });
        return all;
    }

    void admit(Tcp::socket socket) {
        const auto others = living();
        // The oldest idle one makes room, so that sockets that say nothing cannot lock out a user who has the token.
        const auto idle = std::ranges::find_if(others, [](const auto& other) { return !other->busy(); });
        const bool full = others.size() >= service_.limits.connections;
        if (full && idle != others.end()) {
            (*idle)->close();
        } else if (others.size() >= service_.limits.connections + most_refusals) {
            return;
        }
        ErrorCode ignored;
        std::ignore = socket.set_option(Tcp::no_delay(true), ignored);
        const auto connection = std::make_shared<Connection>(service_, std::move(socket));
        connections_.push_back(connection);
        connection->begin();
        if (std::cmp_greater_equal(std::ranges::count_if(others, &Connection::busy), service_.limits.connections)) {
            connection->refuse(Status::unavailable, {"The server has too many connections.", "Try again shortly."});
        }
    }

    Service service_;
    Tcp::acceptor acceptor_{service_.context};
    Descriptor spare_;
    asio::steady_timer pause_{service_.context};
    Address address_;
    std::vector<std::weak_ptr<Connection>> connections_;
    std::thread thread_;
};

} // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::listen(const Address& address, Headers headers, Limits limits) {
    auto listener = std::make_unique<Listener>(std::move(headers), limits);
    return listener->bind(address).map([&]() -> std::unique_ptr<HttpServer> { return std::move(listener); });
}

} // namespace gpuscope::server
