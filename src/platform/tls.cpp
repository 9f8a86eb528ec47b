#include "platform/tls.hpp"

#include <array>

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/text.hpp"
#include "platform/environment.hpp"
#include "platform/file.hpp"

namespace gpuscope {
namespace {

/// The functions that are used. Each is the same in OpenSSL 1.1 and 3.
class OpenSsl {
    [[nodiscard]] static void* open() {
        void* const newer = dlopen("libssl.so.3", RTLD_NOW | RTLD_LOCAL);
        return newer != nullptr ? newer : dlopen("libssl.so.1.1", RTLD_NOW | RTLD_LOCAL);
    }
    void* find(const char* name) {
        void* const found = library_ != nullptr ? dlsym(library_, name) : nullptr;
        whole_ = whole_ && found != nullptr;
        return found;
    }

    void* library_ = open();
    bool whole_ = true;

public:
    [[nodiscard]] bool whole() const { return whole_; }

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define FUNCTION(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(#name))
    FUNCTION(BIO_new);
    FUNCTION(BIO_read);
    FUNCTION(BIO_s_mem);
    FUNCTION(BIO_write);
    FUNCTION(ERR_clear_error);
    FUNCTION(ERR_get_error);
    FUNCTION(ERR_reason_error_string);
    FUNCTION(SSL_CTX_ctrl);
    FUNCTION(SSL_CTX_free);
    FUNCTION(SSL_CTX_load_verify_locations);
    FUNCTION(SSL_CTX_new);
    FUNCTION(SSL_CTX_set_default_verify_paths);
    FUNCTION(SSL_CTX_set_verify);
    FUNCTION(SSL_ctrl);
    FUNCTION(SSL_free);
    FUNCTION(SSL_get0_param);
    FUNCTION(SSL_get_error);
    FUNCTION(SSL_get_verify_result);
    FUNCTION(SSL_new);
    FUNCTION(SSL_read);
    FUNCTION(SSL_set1_host);
    FUNCTION(SSL_set_bio);
    FUNCTION(SSL_set_connect_state);
    FUNCTION(SSL_write);
    FUNCTION(TLS_client_method);
    FUNCTION(X509_VERIFY_PARAM_set1_ip_asc);
    FUNCTION(X509_verify_cert_error_string);
#undef FUNCTION
};

const OpenSsl& openssl() {
    static const OpenSsl loaded;
    return loaded;
}

using Buffer = std::array<char, 16384>;

/// An OpenSSL from conda, found through LD_LIBRARY_PATH, looks only in its own folder.
void trust_the_system(SSL_CTX* context) {
    openssl().SSL_CTX_set_default_verify_paths(context);
    if (environment_variable("SSL_CERT_FILE") || environment_variable("SSL_CERT_DIR")) {
        return;
    }
    for (const char* file :
         {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
        if (exists(file) && openssl().SSL_CTX_load_verify_locations(context, file, nullptr) == 1) {
            return;
        }
    }
}

} // namespace

Result<TlsTrust> TlsTrust::load(const std::string& ca_file) {
    const OpenSsl& api = openssl();
    TlsTrust trust;
    if (api.whole()) {
        trust.context_.reset(api.SSL_CTX_new(api.TLS_client_method()), api.SSL_CTX_free);
    }
    SSL_CTX* const context = trust.context_.get();
    if (context == nullptr) {
        return fail("HTTPS needs the system's OpenSSL, and neither libssl.so.3 nor libssl.so.1.1 can be used.",
                    "Install it (libssl3, or openssl-libs), or put its folder on LD_LIBRARY_PATH.");
    }
    api.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    if (api.SSL_CTX_ctrl(context, SSL_CTRL_GET_MIN_PROTO_VERSION, 0, nullptr) < TLS1_2_VERSION) {
        api.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, nullptr);
    }
    if (ca_file.empty()) {
        trust_the_system(context);
    } else if (api.SSL_CTX_load_verify_locations(context, ca_file.c_str(), nullptr) != 1) {
        return fail(formatted("{} cannot be read, or holds no certificate.", ca_file),
                    "Give the PEM file of the authority that signed the server's.");
    }
    return trust;
}

Result<TlsSession> TlsTrust::begin(const std::string& host, std::string request) const {
    const OpenSsl& api = openssl();
    TlsSession session;
    session.host_ = host;
    session.request_ = std::move(request);
    session.ssl_.reset(api.SSL_new(context_.get()), api.SSL_free);
    SSL* const ssl = session.ssl_.get();
    if (ssl != nullptr) {
        session.input_ = api.BIO_new(api.BIO_s_mem());
        session.output_ = api.BIO_new(api.BIO_s_mem());
        api.SSL_set_bio(ssl, session.input_, session.output_);
        api.SSL_set_connect_state(ssl);
    }
    const auto expect_host = [&] {
        return api.X509_VERIFY_PARAM_set1_ip_asc(api.SSL_get0_param(ssl), host.c_str()) == 1 ||
               (api.SSL_set1_host(ssl, host.c_str()) == 1 &&
                api.SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, session.host_.data()) == 1);
    };
    if (session.input_ == nullptr || session.output_ == nullptr || !expect_host()) {
        return fail(formatted("OpenSSL cannot begin a connection to {}.", host), "Check the name.");
    }
    return session;
}

std::string TlsSession::take_output() {
    std::string bytes;
    Buffer buffer;
    for (int size = 0; (size = openssl().BIO_read(output_, buffer.data(), sizeof buffer)) > 0;) {
        bytes.append(buffer.data(), static_cast<std::size_t>(size));
    }
    return bytes;
}

Result<std::string> TlsSession::advance(std::string_view received) {
    const OpenSsl& api = openssl();
    api.ERR_clear_error();
    if (!received.empty()) {
        api.BIO_write(input_, received.data(), static_cast<int>(received.size()));
    }
    int size = request_.empty() ? 1 : api.SSL_write(ssl_.get(), request_.data(), static_cast<int>(request_.size()));
    std::string text;
    if (size > 0) {
        request_.clear();
        for (Buffer buffer; (size = api.SSL_read(ssl_.get(), buffer.data(), sizeof buffer)) > 0;) {
            text.append(buffer.data(), static_cast<std::size_t>(size));
        }
    }
    const int error = api.SSL_get_error(ssl_.get(), size);
    ended_ = error == SSL_ERROR_ZERO_RETURN;
    if (error != SSL_ERROR_WANT_READ && !ended_) {
        return tl::unexpected(failure());
    }
    return text;
}

Failure TlsSession::failure() const {
    const OpenSsl& api = openssl();
    const long verdict = api.SSL_get_verify_result(ssl_.get());
    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
        return {formatted("The server's certificate is not for {}.", host_), "Put the name that it is for in the URL."};
    }
    if (verdict != X509_V_OK) {
        return {
            formatted("The certificate of {} is not trusted: {}.", host_, api.X509_verify_cert_error_string(verdict)),
            verdict == X509_V_ERR_CERT_HAS_EXPIRED
                ? "Have it renewed, or check this machine's clock."
                : "If your site has an authority of its own, give its certificate with --prometheus-ca-file."};
    }
    const char* const reason = api.ERR_reason_error_string(api.ERR_get_error());
    return {formatted("TLS with {} failed: {}.", host_, reason != nullptr ? reason : "no reason was given"),
            "If that port does not speak HTTPS, write http://."};
}

} // namespace gpuscope
