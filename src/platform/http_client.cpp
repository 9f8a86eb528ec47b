#include "platform/http_client.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include <curl/curl.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "base/version.hpp"
#include "platform/clock.hpp"
#include "platform/environment.hpp"
#include "platform/file.hpp"
#include "platform/library.hpp"
#include "platform/signals.hpp"

namespace gpuscope {
namespace {

/// Proxies accept a request line of 8 kB.
constexpr std::size_t longest_query = 4000;
constexpr int most_redirects = 3;
constexpr std::size_t longest_challenge = 4000;

/// Every libcurl.so.4 has these functions.
struct Curl {
    SharedLibrary library;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define GPUSCOPE_CURL(name) decltype(&curl_##name) name = library.find<decltype(curl_##name)>("curl_" #name)
    GPUSCOPE_CURL(global_init);
    GPUSCOPE_CURL(easy_init);
    GPUSCOPE_CURL(easy_cleanup);
    GPUSCOPE_CURL(easy_setopt);
    GPUSCOPE_CURL(easy_perform);
    GPUSCOPE_CURL(easy_getinfo);
    GPUSCOPE_CURL(easy_escape);
    GPUSCOPE_CURL(easy_strerror);
    GPUSCOPE_CURL(slist_append);
    GPUSCOPE_CURL(slist_free_all);
    GPUSCOPE_CURL(free);
#undef GPUSCOPE_CURL
};

const tl::expected<Curl, std::string>& curl() {
    // On Debian and Ubuntu, a machine that has git but not curl has only the second.
    static const auto loaded =
        SharedLibrary::open({"libcurl.so.4", "libcurl-gnutls.so.4"}).map([](const SharedLibrary& library) {
            const Curl functions{library};
            functions.global_init(CURL_GLOBAL_DEFAULT);
            return functions;
        });
    return loaded;
}

using CurlHandle = std::shared_ptr<CURL>;

/// What libcurl's callbacks share during one request.
struct Download {
    std::size_t most_bytes;
    std::stop_token stop;
    std::string body;
    std::string challenge;

    static std::size_t append(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
        Download& download = *static_cast<Download*>(self);
        return download.body.append(bytes, size).size() <= download.most_bytes ? size : 0;
    }
    static std::size_t note_header(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
        std::string_view line(bytes, size);
        std::string& kept = static_cast<Download*>(self)->challenge;
        if (lower_case(take_until(line, ':')) == "www-authenticate" && kept.size() < longest_challenge) {
            kept.append(kept.empty() ? "" : ", ").append(trim(line));
        }
        return size;
    }
    static int is_stopped(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
        return static_cast<Download*>(self)->stop.stop_requested() ? 1 : 0;
    }
};

CurlHandle new_handle(const HttpOptions& options, curl_slist* headers) {
    CurlHandle handle(curl()->easy_init(), curl()->easy_cleanup);
    const auto set = [&](CURLoption option, auto value) { curl()->easy_setopt(handle.get(), option, value); };
    const auto set_file = [&](CURLoption option, const std::string& path) {
        if (!path.empty()) {
            set(option, path.c_str());
        }
    };
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L); // After a time-out, do not wait for a name lookup that hangs.
    set(CURLOPT_HTTPHEADER, headers);
    set(CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(options.most_bytes));
    set(CURLOPT_WRITEFUNCTION, &Download::append);
    set(CURLOPT_HEADERFUNCTION, &Download::note_header);
    set(CURLOPT_XFERINFOFUNCTION, &Download::is_stopped);
    set(CURLOPT_NOPROGRESS, 0L);
    if (options.url.is_loopback()) {
        set(CURLOPT_PROXY, ""); // A proxy would connect to its own machine.
    }
    set(CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
    if (options.tls.ca.empty()) {
        set_file(CURLOPT_CAINFO, environment_variable("SSL_CERT_FILE").value_or(""));
        set_file(CURLOPT_CAPATH, environment_variable("SSL_CERT_DIR").value_or(""));
    } else {
        set_file(CURLOPT_CAINFO, options.tls.ca);
        set(CURLOPT_CAPATH, nullptr);
    }
    set_file(CURLOPT_SSLCERT, options.tls.certificate);
    set_file(CURLOPT_SSLKEY, options.tls.key);
    return handle;
}

std::string form_text(CURL* handle, const HttpForm& form) {
    return join(form, "&", [&](const auto& field) {
        const std::shared_ptr<char> escaped(curl()->easy_escape(handle, field.second.c_str(), 0), curl()->free);
        return formatted("{}={}", field.first, escaped ? escaped.get() : "");
    });
}

/// The error code for a bad or missing client certificate differs between releases of libcurl and its TLS libraries.
const char* general_remedy(const HttpOptions& options) {
    if (!options.url.is_https()) {
        return "Check the port and the server's log. If the port uses HTTPS, write https://.";
    }
    return options.tls.certificate.empty()
               ? "Check that this port uses HTTPS. If the server requires a client certificate, give one with "
                 "--prometheus-cert-file."
               : "Check that --prometheus-cert-file and --prometheus-key-file are PEM files, and that the "
                 "server accepts this certificate.";
}

Failure transfer_failure(CURLcode code, std::string_view detail, const HttpOptions& options) {
    const std::string url = options.url.text();
    // libcurl may quote a proxy's URL, password included.
    const std::string_view reason =
        detail.empty() || contains(detail, "@") ? curl()->easy_strerror(code) : trim(detail);
    const auto with_reason = [&](std::string_view what) {
        return formatted("{}: {}.", what, reason.substr(0, reason.find_last_not_of('.') + 1));
    };
    switch (code) {
    case CURLE_OPERATION_TIMEDOUT:
        return {formatted("{} timed out: it did not answer within {}.", url, duration_text(options.timeout)),
                "Check that it can be reached from this machine, or raise --prometheus-timeout."};
    case CURLE_WRITE_ERROR:
    case CURLE_FILESIZE_EXCEEDED:
        return {formatted("The answer from {} is longer than {}.", url,
                          bytes_text(static_cast<double>(options.most_bytes))),
                "Ask for a shorter time, one host or one job."};
    case CURLE_URL_MALFORMAT:
        return {with_reason("The URL is not valid"), "Give one such as http://monitor:9090."};
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
        return {with_reason(url + " cannot be reached"), "Check the URL and its port, and that the server is running."};
    case CURLE_PEER_FAILED_VERIFICATION:
        return {with_reason(formatted("The certificate of {} is not trusted", url)),
                "Use the host name that is in the certificate. If your site has its own certificate authority, give "
                "its certificate with --prometheus-ca-file."};
    case CURLE_SSL_CACERT_BADFILE:
        return {with_reason("The trusted certificates cannot be read"),
                "Give a PEM file with --prometheus-ca-file, or check SSL_CERT_FILE and SSL_CERT_DIR."};
    default:
        return {with_reason(formatted("The request to {} failed", url)), general_remedy(options)};
    }
}

} // namespace

/// The handles that no request is using. Each keeps its connection, which saves a TLS handshake for each query.
struct HttpClient::Pool {
    std::shared_ptr<curl_slist> headers;
    std::mutex mutex;
    std::vector<CurlHandle> handles;
};

Result<HttpClient> HttpClient::create(HttpOptions options) {
    if (std::ranges::any_of(options.authorization, [](unsigned char c) { return c < ' ' || c > '~'; })) {
        return fail("The token contains a line break, or another character that HTTP does not allow.",
                    "Give only the token, on one line.");
    }
    // OpenSSL would ask for its passphrase on the terminal, once for each connection.
    if (const std::string& key = options.tls.key.empty() ? options.tls.certificate : options.tls.key;
        contains(read_file(key).value_or(""), "ENCRYPTED")) {
        return fail(formatted("The private key in {} is encrypted.", key),
                    "Decrypt it with `openssl pkey`, into a file that only you can read.");
    }
    if (!curl()) {
        return fail(formatted("Reading from Prometheus needs libcurl, which could not be loaded: {}.", curl().error()),
                    "Install it (`apt install libcurl4` or `dnf install libcurl`). Without root, install libcurl with "
                    "conda, and add that environment's lib folder to LD_LIBRARY_PATH.");
    }
    curl_slist* headers = nullptr;
    // libcurl does not send a header that has no value.
    for (const std::string& header :
         {formatted("User-Agent: gpuscope/{}", version()), std::string("Accept: application/json"),
          std::string("Expect:"), std::string(trim("Authorization: " + options.authorization))}) {
        headers = curl()->slist_append(headers, header.c_str());
    }
    HttpClient client;
    client.options_ = std::move(options);
    client.pool_ = std::make_shared<Pool>();
    client.pool_->headers.reset(headers, curl()->slist_free_all);
    return client;
}

std::string HttpClient::proxy_hint() const {
    const bool https = options_.url.is_https();
    for (const char* name :
         {https ? "https_proxy" : "http_proxy", https ? "HTTPS_PROXY" : "http_proxy", "all_proxy", "ALL_PROXY"}) {
        if (!options_.url.is_loopback() && !environment_variable(name).value_or("").empty()) {
            return formatted(" {} is set: check that proxy too, or add this host to no_proxy.", name);
        }
    }
    return "";
}

Result<HttpResponse> HttpClient::request(std::string_view path, const HttpForm& form,
                                         const std::stop_token& stop) const {
    std::unique_lock lock(pool_->mutex);
    if (pool_->handles.empty()) {
        pool_->handles.push_back(new_handle(options_, pool_->headers.get()));
    }
    CurlHandle handle = std::move(pool_->handles.back());
    pool_->handles.pop_back();
    lock.unlock();

    // Under an older libcurl, OpenSSL raises SIGPIPE when the server has closed the connection.
    const SignalQueue broken_pipes{SIGPIPE};
    auto response = follow(handle.get(), options_.url.text().append(path), form_text(handle.get(), form), stop);
    static_cast<void>(broken_pipes.take());

    lock.lock();
    pool_->handles.push_back(std::move(handle));
    return response;
}

// libcurl would follow a redirect to any server, so redirects are followed here.
Result<HttpResponse> HttpClient::follow(void* handle, std::string url, const std::string& form,
                                        const std::stop_token& stop) const {
    const auto set = [&](CURLoption option, auto value) { curl()->easy_setopt(handle, option, value); };
    const Instant deadline = now() + options_.timeout;
    for (int redirects = 0; redirects <= most_redirects; ++redirects) {
        Download download{options_.most_bytes, stop};
        std::array<char, CURL_ERROR_SIZE> detail{};
        if (form.size() > longest_query) {
            set(CURLOPT_COPYPOSTFIELDS, form.c_str());
        } else {
            set(CURLOPT_HTTPGET, 1L);
            url.append("?").append(form);
        }
        set(CURLOPT_URL, url.c_str());
        set(CURLOPT_TIMEOUT_MS, std::max<long>((deadline - now()) / 1ms, 1));
        set(CURLOPT_WRITEDATA, &download);
        set(CURLOPT_HEADERDATA, &download);
        set(CURLOPT_XFERINFODATA, &download);
        set(CURLOPT_ERRORBUFFER, detail.data());
        const CURLcode code = stop.stop_requested() ? CURLE_ABORTED_BY_CALLBACK : curl()->easy_perform(handle);
        set(CURLOPT_ERRORBUFFER, nullptr);
        if (code != CURLE_OK) {
            const Failure failure = transfer_failure(code, detail.data(), options_);
            return fail(failure.cause, failure.remedy + proxy_hint());
        }
        HttpResponse response{.body = std::move(download.body), .challenge = std::move(download.challenge)};
        const char* location = nullptr;
        curl()->easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response.status);
        curl()->easy_getinfo(handle, CURLINFO_REDIRECT_URL, &location);
        if (location == nullptr) {
            return response;
        }
        // The query is neither shown nor used: that of a login page may contain secrets.
        const std::string_view target = location;
        const auto to = Url::parse(target.substr(0, target.find_first_of("?#")));
        if (!to || to->origin != options_.url.origin) {
            return fail(formatted("{} redirects to {}, and a redirect to another server is not followed.",
                                  options_.url.text(), to ? to->origin : "another address"),
                        "If Prometheus is there, give that URL. If it is a login page, you may need a token.");
        }
        url = to->text();
    }
    return fail(formatted("{} redirects too many times.", options_.url.text()), "Check the path in the URL.");
}

} // namespace gpuscope
