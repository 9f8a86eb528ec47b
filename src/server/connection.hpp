#pragma once

// Only http.cpp includes this, so that Beast is compiled once.

#include <array>
#include <condition_variable>
#include <deque>
#include <mutex>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "base/text.hpp"
#include "server/http.hpp"

namespace gpuscope::server {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using ErrorCode = boost::system::error_code;

/// What all connections of a server share.
struct Service {
    asio::io_context context{1};
    Headers headers;
    Limits limits;
    HttpServer::Handler handler;
};

/// One request and its response. Apart from Reply's functions, all runs on the server's thread.
class Connection final : public Reply, public std::enable_shared_from_this<Connection> {
public:
    Connection(Service& service, asio::ip::tcp::socket socket)
        : service_(service), socket_(std::move(socket)), timer_(service.context) {
        parser_.header_limit(service.limits.header_bytes);
        parser_.body_limit(0);
    }

    void begin() {
        after(service_.limits.request_time, &Connection::time_out);
        receive();
    }
    /// Answers before the whole request has arrived.
    void refuse(Status status, const Failure& failure) {
        asked_ = true;
        respond(error_response(status, failure));
    }
    [[nodiscard]] bool is_open() const { return socket_.is_open(); }
    /// Whether it has a request that is not yet answered in full.
    [[nodiscard]] bool busy() const { return asked_ && !(ending_ && queue_.empty()); }
    void close() {
        ErrorCode ignored;
        std::ignore = socket_.close(ignored);
        timer_.cancel();
        change([&] { gone_ = true; });
    }

    void send(Response response) override {
        later([this, response = std::move(response)]() mutable { respond(std::move(response)); });
    }
    void push(std::string piece) override {
        if (!add_piece(piece)) {
            finish(false);
        }
    }
    void write(std::string piece) override {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return gone_ || backlog_ <= service_.limits.backlog_bytes / 2; });
        lock.unlock();
        push(std::move(piece));
    }
    void finish(bool whole) override {
        later([this, whole] { whole ? end_with(chunked_ && !head_only_ ? "0\r\n\r\n" : "") : close(); });
    }
    [[nodiscard]] bool gone() const override {
        const std::scoped_lock lock(mutex_);
        return gone_;
    }

private:
    /// Closing with unread input would reset the connection, and the client could lose the response.
    static constexpr Duration linger_time = 2s;

    struct Piece {
        std::string bytes;
        std::size_t counted = 0; ///< in the backlog
        std::size_t sent = 0;
    };

    void change(const auto& apply) {
        const std::scoped_lock lock(mutex_);
        apply();
        changed_.notify_all();
    }

    void later(std::function<void()> work) {
        asio::post(service_.context, [self = shared_from_this(), work = std::move(work)] {
            if (self->socket_.is_open()) {
                work();
            }
        });
    }

    /// Replaces the one deadline that a connection has.
    void after(Duration time, void (Connection::*action)()) {
        timer_.expires_after(time);
        timer_.async_wait([self = shared_from_this(), action, turn = ++turn_](ErrorCode error) {
            if (!error && turn == self->turn_ && self->socket_.is_open()) {
                (*self.*action)();
            }
        });
    }

    void time_out() { refuse(Status::request_timeout, {"The request took too long to arrive.", "Send it again."}); }

    /// It goes on after the request, because that is how a client's leaving is noticed.
    void receive() {
        socket_.async_read_some(asio::buffer(buffer_), [self = shared_from_this()](ErrorCode error, std::size_t size) {
            self->received_ += size;
            if (error == asio::error::eof && self->ending_ && !self->queue_.empty()) {
                return; // It has only shut its own half, and the answer is on its way.
            }
            if (error || !self->socket_.is_open() || self->received_ > self->service_.limits.backlog_bytes) {
                self->close();
                return;
            }
            if (!self->asked_) {
                self->parse({self->buffer_.data(), size});
            }
            self->receive();
        });
    }

    void parse(std::string_view bytes) {
        ErrorCode error;
        unparsed_ += bytes;
        unparsed_.erase(0, parser_.put(asio::buffer(unparsed_), error));
        const bool has_head = parser_.is_header_done();
        if (error == http::error::body_limit || (has_head && !parser_.is_done())) {
            refuse(Status::content_too_large, {"This server does not accept requests with a body.", "Use GET."});
        } else if (error == http::error::header_limit || (!has_head && received_ > service_.limits.header_bytes)) {
            refuse(Status::headers_too_large, {"The request's headers are too long.", "Clear this host's cookies."});
        } else if (error && error != http::error::need_more) {
            refuse(Status::bad_request, {"That is not an HTTP request.", "Use http://, and not https://."});
        } else if (has_head) {
            const auto& request = parser_.get();
            asked_ = true;
            chunked_ = request.version() >= 11;
            head_only_ = request.method() == http::verb::head;
            ++turn_;
            service_.handler({std::string(request.method_string()), std::string(request.target()),
                              request.count(http::field::host) == 1 ? std::string(request[http::field::host]) : "",
                              std::string(request[http::field::authorization]),
                              std::string(request[http::field::accept])},
                             shared_from_this());
        }
    }

    void respond(Response response) {
        const auto status = static_cast<unsigned>(response.status);
        Headers& headers = response.headers;
        headers.insert(headers.end(), service_.headers.begin(), service_.headers.end());
        headers.insert(headers.end(), {{"Content-Type", response.type}, {"Connection", "close"}});
        if (!response.streamed) {
            headers.emplace_back("Content-Length", std::to_string(response.body.size()));
        } else if (chunked_) {
            headers.emplace_back("Transfer-Encoding", "chunked");
        }
        std::string head =
            formatted("HTTP/1.1 {} {}\r\n", status, std::string(http::obsolete_reason(http::int_to_status(status))));
        for (const auto& [name, value] : headers) {
            head += formatted("{}: {}\r\n", name, value);
        }
        head += "\r\n";
        if (head_only_ || !response.streamed) {
            end_with(head_only_ ? head : head + response.body);
        } else {
            heartbeat_ = std::move(response.heartbeat);
            enqueue({head + framed(response.body)});
        }
    }

    [[nodiscard]] std::string framed(const std::string& piece) const {
        return chunked_ && !piece.empty() ? formatted("{:x}\r\n", piece.size()).append(piece).append("\r\n") : piece;
    }

    /// False if the client is too far behind. A single piece is never too much.
    bool add_piece(const std::string& piece) {
        bool fits = false;
        change([&] {
            fits = backlog_ <= service_.limits.backlog_bytes;
            backlog_ += piece.size();
        });
        if (fits && !piece.empty()) {
            // It is copied here, so that the server's thread stays free for other clients.
            later([this, whole = Piece{framed(piece), piece.size()}]() mutable { enqueue(std::move(whole)); });
        }
        return fits;
    }

    void beat() { enqueue({framed(heartbeat_)}); }

    void end_with(std::string bytes) {
        enqueue({std::move(bytes)});
        ending_ = true;
    }

    void enqueue(Piece piece) {
        if (!ending_) {
            queue_.push_back(std::move(piece));
            if (queue_.size() == 1) {
                transmit();
            }
        }
    }

    void transmit() {
        after(service_.limits.stall_time, &Connection::close);
        socket_.async_write_some(asio::buffer(queue_.front().bytes) + queue_.front().sent,
                                 [self = shared_from_this()](ErrorCode error, std::size_t size) {
                                     error || !self->socket_.is_open() ? self->close() : self->transmitted(size);
                                 });
    }

    void transmitted(std::size_t size) {
        Piece& piece = queue_.front();
        piece.sent += size;
        if (piece.sent == piece.bytes.size()) {
            change([&] { backlog_ -= piece.counted; });
            queue_.pop_front();
        }
        if (!queue_.empty()) {
            transmit();
        } else if (ending_) {
            ErrorCode ignored;
            std::ignore = socket_.shutdown(asio::socket_base::shutdown_send, ignored);
            change([&] { gone_ = true; });
            after(linger_time, &Connection::close);
        } else if (!heartbeat_.empty()) {
            after(service_.limits.silence, &Connection::beat);
        } else {
            ++turn_;
        }
    }

    Service& service_;
    asio::ip::tcp::socket socket_;
    asio::steady_timer timer_;
    std::uint64_t turn_ = 0; ///< Counting it up voids the deadline.

    std::array<char, 4096> buffer_{};
    std::size_t received_ = 0;
    std::string unparsed_;
    http::request_parser<http::empty_body> parser_;
    bool asked_ = false;
    bool chunked_ = false;
    bool head_only_ = false;

    std::deque<Piece> queue_;
    std::string heartbeat_;
    bool ending_ = false; ///< The last piece is in the queue, or sent.

    mutable std::mutex mutex_; ///< for what follows
    std::condition_variable changed_;
    std::size_t backlog_ = 0;
    bool gone_ = false;
};

} // namespace gpuscope::server
