#include "model/secrets.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.hpp"
#include "model/secret_words.hpp"

namespace gpuscope {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view blanks = " \t\r\n\0"sv;
/// Where scripts are nested, a quote can be \" or '\''.
constexpr std::string_view quoting = "\"'\\";

/// Options whose name does not say that they take a password.
struct PasswordOption {
    std::string_view programs;
    std::string_view option;
};

constexpr auto password_options = std::to_array<PasswordOption>({
    {"sshpass login mysql mysqldump mysqladmin mariadb mariadb-dump mongo mongosh mongodump mongorestore 7z 7za", "-p"},
    {"twine cqlsh cypher-shell", "-p"},
    {"sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub zip unzip", "-P"},
    {"redis-cli redis-benchmark valkey-cli", "-a"},
    {"ldapsearch ldapadd ldapmodify ldapwhoami", "-w"},
    {"openssl tao", "-k"},
    {"ttyd", "-c"},
    {"smbclient rpcclient", "-U"},
    {"lftp", "-u"},
});

bool is_count(std::string_view value) {
    value = value.substr(0, value.find_last_not_of("kKmMbBtT,)}") + 1);
    return value.find_first_not_of("0123456789._e+-") == std::string_view::npos;
}

bool has_digit_or_capital(std::string_view word) {
    return std::ranges::any_of(word, [](unsigned char c) { return std::isdigit(c) != 0 || std::isupper(c) != 0; });
}

/// The length of a shell's way to put a single quote between single quotes, if `text` begins with one. Otherwise 0.
/// `quote` is how a single quote is written at this depth of nesting.
std::size_t inner_quote_size(std::string_view text, std::string_view quote) {
    if (!quote.starts_with('\'')) {
        return 0;
    }
    for (const std::string& way : {formatted(R"({0}\{0}{0})", quote), formatted(R"({0}"{0}"{0})", quote)}) {
        if (text.starts_with(way)) {
            return way.size();
        }
    }
    return 0;
}

/// Finds the secrets of one text. Each rule hides parts of it, and none sees what another has hidden.
class Masker {
public:
    Masker(std::string_view text, bool is_step) : text_(text), hidden_(text.size()), is_step_(is_step) {}

    /// For each character, whether it is part of a secret.
    std::vector<bool> hidden() {
        for (const std::string_view name : runs_of(text_, "_-.")) {
            hide_value_of(name);
        }
        for (std::size_t at = skip_blanks(0); at < text_.size();) {
            const std::string_view word = between(at, find(blanks, at));
            hide_password_option(word);
            hide_in_url(word);
            hide_tokens(word);
            at = skip_blanks(end_of(word));
        }
        return hidden_;
    }

private:
    /// The runs of letters, digits and these further characters.
    static std::vector<std::string_view> runs_of(std::string_view text, std::string_view further) {
        const auto belongs = [&](char c) {
            return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains(further, {&c, 1});
        };
        std::vector<std::string_view> runs;
        for (const auto* at = text.begin(); (at = std::find_if(at, text.end(), belongs)) != text.end();) {
            at += runs.emplace_back(at, std::find_if_not(at, text.end(), belongs)).size();
        }
        return runs;
    }

    [[nodiscard]] std::size_t start_of(std::string_view part) const {
        return static_cast<std::size_t>(part.data() - text_.data());
    }
    [[nodiscard]] std::size_t end_of(std::string_view part) const { return start_of(part) + part.size(); }
    [[nodiscard]] std::string_view between(std::size_t from, std::size_t to) const {
        return text_.substr(from, to - from);
    }
    [[nodiscard]] std::size_t find(std::string_view any, std::size_t from) const {
        return std::min(text_.find_first_of(any, from), text_.size());
    }
    [[nodiscard]] std::size_t skip(std::string_view any, std::size_t from) const {
        return std::min(text_.find_first_not_of(any, from), text_.size());
    }
    /// Also a backslash that continues the line.
    [[nodiscard]] std::size_t skip_blanks(std::size_t at) const {
        while (text_.substr(at = skip(blanks, at)).starts_with("\\\n")) {
            ++at;
        }
        return at;
    }
    [[nodiscard]] bool starts_argument(std::size_t at) const {
        return at == 0 ? text_.ends_with('\0') : text_[at - 1] == '\0';
    }

    void hide(std::string_view part) {
        std::fill_n(hidden_.begin() + static_cast<std::ptrdiff_t>(start_of(part)), part.size(), true);
    }

    /// The rest of an argument, what stands between quotes or brackets, or else what comes before one of `ends`.
    [[nodiscard]] std::string_view value_at(std::size_t at, bool fills_argument = false,
                                            std::string_view ends = " \t\r\n&;") const {
        const std::string_view rest = between(at, find("\0"sv, at));
        if (fills_argument || starts_argument(at)) {
            return rest;
        }
        const std::string_view quote = between(at, skip(quoting, at));
        if (!quote.empty() || rest.starts_with('[')) {
            const std::string_view inside = rest.substr(std::max<std::size_t>(quote.size(), 1));
            const std::string_view closing = quote.empty() ? "]" : quote;
            std::size_t end = inside.find(closing);
            while (end != std::string_view::npos) {
                const std::size_t escaped =
                    end > 0 && inside[end - 1] == '\\' ? 1 : inner_quote_size(inside.substr(end), quote);
                if (escaped == 0) {
                    break;
                }
                end = inside.find(closing, end + escaped);
            }
            return inside.substr(0, end);
        }
        std::size_t end = rest.find_first_of(ends);
        while (end != std::string_view::npos && end > 0 && rest[end - 1] == '\\' && rest[end] != '\n') {
            end = rest.find_first_of(ends, end + 1);
        }
        const std::string_view value = rest.substr(0, end);
        return value.substr(0, value.find_last_not_of(quoting) + 1); // Those quotes close something around it.
    }

    void hide_value_of(std::string_view name) {
        if (name.ends_with("login") &&
            (between(end_of(name), end_of(name) + 2) == "('" || between(end_of(name), end_of(name) + 2) == "(\"")) {
            hide(between(end_of(name) + 1, find(")\0"sv, end_of(name))));
        }
        const Secrecy secrecy = secrecy_of(name);
        if (secrecy == Secrecy::none) {
            return;
        }
        const std::size_t after = skip("\"'\\]", end_of(name));
        const std::string_view next = text_.substr(skip(" \t", after));
        for (const std::string_view sign : {"<-", ":=", "=>", "=", ":", ","}) {
            // A comma follows a quoted name, as in setenv("PASSWORD", "x").
            if (next.starts_with(sign) && (sign != "," || after > end_of(name))) {
                const std::size_t at = skip(" \t\r\n", start_of(next) + sign.size());
                const bool direct = start_of(next) == end_of(name);
                const bool is_header = direct && next.starts_with(": ");
                const bool fills = direct && sign == "=" && starts_argument(start_of(name));
                std::string_view value = is_header ? value_at(at, false, "\r\n'\"") : value_at(at, fills);
                // What follows may only lead to the value: `key: str = "x"`, or {"name": "KEY", "value": "x"}.
                if (value.ends_with(" = ") || (sign == "," && value == "value")) {
                    value = value_at(skip(": ", value == "value" ? skip(quoting, end_of(value)) : end_of(value)));
                }
                hide_unless_count(name, secrecy, value);
                return;
            }
        }
        if (const std::size_t at = skip_blanks(after); at > after && !text_.substr(at).starts_with("--")) {
            hide_following(name, secrecy, value_at(at));
        }
    }

    /// False if it stays.
    bool hide_unless_count(std::string_view name, Secrecy secrecy, std::string_view value) {
        const bool may_count =
            secrecy == Secrecy::unless_number || (value.size() <= 3 && is_one_of(name, "pass -pass key token"));
        if ((may_count && is_count(value)) ||
            is_one_of(lower_case(value.substr(0, value.find_last_not_of(",)}") + 1)), "true false none null") ||
            (is_one_of(name, "PWD --pwd") && value.starts_with('/')) || (is_step_ && is_everyday_pair(name, value))) {
            return false;
        }
        hide(value);
        return true;
    }

    /// For a value that only a space parts from its name.
    void hide_following(std::string_view name, Secrecy secrecy, std::string_view value) {
        const std::string lower = lower_case(name);
        const bool is_api_key = contains(lower, "api") && contains(lower, "key");
        if (!name.starts_with('-')) {
            // `aws configure set aws_secret_access_key X` gives one. "next_token sampling" and `$TOKEN x` do not.
            const bool compound = name.find_first_of("_-.") != std::string_view::npos;
            const bool follows_option = text_.substr(0, start_of(name)).ends_with("-p\0"sv) ||
                                        text_.substr(0, start_of(name)).ends_with(" -p "); // papermill's parameters
            const bool sure = is_api_key || contains(lower, "passw") || name == "Bearer" ||
                              (compound && contains(lower, "secret")) ||
                              ((compound || follows_option) && has_digit_or_capital(value));
            const bool is_read = start_of(name) > 0 && text_[start_of(name) - 1] == '$';
            if (sure && secrecy == Secrecy::secret && !is_read && !value.starts_with('-')) {
                hide(value);
            }
            return;
        }
        // The option may be a switch, as in `--no-auth serve.py`. But people choose passwords that look like anything.
        const bool is_password = contains(lower, "pass") || contains(lower, "pw") || lower.ends_with("secret");
        if (!is_password && contains(value, ".") &&
            is_one_of(value.substr(value.rfind('.') + 1), "py sh R r jl m csv json jsonl yaml yml txt")) {
            return;
        }
        // An option may take several, as --api-key K1 K2 does. A file's name or the next option ends them.
        while (hide_unless_count(name, secrecy, value)) {
            const std::size_t after = skip(quoting, end_of(value));
            const std::size_t at = skip(" \t\0"sv, after);
            value = value_at(at);
            if (at == after || value.empty() || value.starts_with('-') ||
                value.find_first_of("/.|<>") != std::string_view::npos ||
                !(is_api_key || lower.ends_with('s') || has_digit_or_capital(value))) {
                return;
            }
        }
    }

    /// Gets each word in turn.
    void hide_password_option(std::string_view word) {
        constexpr std::size_t shortest_key = 32;
        word = word.substr(std::min(word.find_first_not_of(quoting), word.size()));
        const auto value_of_option = [&](std::string_view option) {
            const bool attached = word.size() > option.size();
            const std::size_t at = attached ? skip("=", start_of(word) + option.size()) : skip_blanks(end_of(word));
            return value_at(at, attached && starts_argument(start_of(word)));
        };
        if (!password_option_.empty() && word.starts_with(password_option_)) {
            hide(value_of_option(std::exchange(password_option_, {})));
        } else if (logs_in_ && word.starts_with("<<<")) {
            hide(value_of_option("<<<"));
        } else if (logs_in_ && word.size() >= shortest_key && word.find_first_of("/.=") == std::string_view::npos) {
            hide(word.substr(0, word.find_first_of("\"'\\;&")));
        }
        // Short options can be run together, as in `curl -sSu LOGIN`.
        const bool in_cluster = in_curl_ && word.starts_with('-') && !word.starts_with("--");
        if (const std::string_view option =
                in_cluster ? word.substr(0, word.find_first_not_of("-fsSLkvi", 1) + 1) : word.substr(0, word.find('='));
            is_one_of(option, "-u -U --user --proxy-user") || (in_cluster && option.ends_with('u'))) {
            const std::string_view value = value_of_option(option);
            // Docker's uid:gid is no login.
            if (contains(value, ":") && value.find_first_not_of("0123456789:") != std::string_view::npos) {
                hide(value);
            }
        }
        if (word.ends_with(';') || is_one_of(word, "&& || |")) {
            password_option_ = {};
            logs_in_ = in_curl_ = false;
        }
        const std::string_view program = word.substr(word.find_last_of("/;&|(\"'") + 1);
        logs_in_ = logs_in_ || program == "login";
        in_curl_ = in_curl_ || program == "curl";
        if (is_one_of(program, "echo printf")) {
            hide_if_piped_to_a_login(skip_blanks(end_of(word)));
        }
        for (const PasswordOption& each : password_options) {
            password_option_ = is_one_of(program, each.programs) ? each.option : password_option_;
        }
    }

    /// As in `echo PASSWORD | docker login --password-stdin`.
    void hide_if_piped_to_a_login(std::size_t at) {
        const std::size_t pipe = find("|;&\n\0"sv, at);
        if (!text_.substr(pipe).starts_with('|')) {
            return;
        }
        const std::string_view reader = between(pipe, find("|;&\n\0"sv, pipe + 1));
        if (contains(reader, "-stdin") || contains(reader, "login") || contains(reader, "sudo -S") ||
            contains(reader, "passw") || contains(reader, "kinit")) {
            hide(trim(between(at, pipe)));
        }
    }

    void hide_in_url(std::string_view word) {
        const std::size_t scheme = word.find("://");
        if (scheme == std::string_view::npos) { // as user:password@host, and not as image:tag@sha256:...
            std::string_view login = word.substr(0, contains(word, "@sha256") ? 0 : word.rfind('@') + 1);
            login.remove_prefix(login.find_last_of("=\"'", login.find(':')) + 1);
            if (login.find(':') < login.find('/')) {
                hide(login.substr(0, login.size() - 1));
            }
            return;
        }
        for (std::size_t at = scheme; at != std::string_view::npos; at = word.find("://", at + 1)) {
            const std::string_view url = word.substr(at + 3, word.find("://", at + 3) - at - 3);
            const std::string_view host = url.substr(0, url.find('/'));
            // A password may have a slash in it. What follows the colon is then no port.
            const std::size_t colon = host.find(':');
            const bool cut = colon != std::string_view::npos && !parse_number<int>(host.substr(colon + 1));
            const std::size_t login = (cut && !contains(host, "@") ? url : host).rfind('@');
            hide(url.substr(0, login == std::string_view::npos || url.starts_with("git@") ? 0 : login));
            if (const std::string_view path = url.substr(host.size());
                contains(host, "conda") && path.starts_with("/t/")) {
                hide(path.substr(3, path.find('/', 3) - 3));
            }
            // Whoever knows a webhook's path can post to it.
            if (host.size() < url.size() &&
                (contains(host, "hook") || contains(url, "/webhook") || contains(url, "/hook") ||
                 is_one_of(host, "api.telegram.org hc-ping.com ntfy.sh"))) {
                const std::string_view path = url.substr(host.size() + 1);
                hide(path.substr(0, path.find_first_of(quoting)));
            }
        }
    }

    /// A commit or a checksum looks like a key. The word before it can tell them apart, as in `--revision HASH`.
    [[nodiscard]] bool is_named_hash(std::string_view run) const {
        constexpr std::size_t reach = 16;
        const auto before = runs_of(between(start_of(run) - std::min(start_of(run), reach), start_of(run)), "");
        return !before.empty() && run.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
               is_one_of(lower_case(before.back()),
                         "commit revision rev ref checkout hash checksum digest sha sha1 sha256 md5");
    }

    void hide_tokens(std::string_view word) {
        for (const std::string_view run : runs_of(word, "_-")) {
            if (has_token_prefix(run)) {
                hide(runs_of(word.substr(start_of(run) - start_of(word)), "_-.").front()); // A JWT has dots.
            }
        }
        for (const std::string_view run : runs_of(word, "_-+/")) {
            // Folders are often named by a hash, as in Hugging Face's cache.
            const bool is_path = run.starts_with('/') && !contains(word, "://");
            if (looks_random(run) && !is_named_hash(run)) {
                hide(run);
            } else if (!is_path) {
                for (const std::string_view further : {"", "_-"}) {
                    for (const std::string_view part : runs_of(run, further)) {
                        hide(part.substr(0, looks_random(part) && !is_named_hash(part) ? part.size() : 0));
                    }
                }
            }
        }
    }

    std::string_view text_;
    std::vector<bool> hidden_;
    bool is_step_;
    std::string_view password_option_; ///< that the present program takes
    bool logs_in_ = false;
    bool in_curl_ = false;
};

/// A URL that is given inside another one, or in a form, has %3A for a colon and %40 for an at sign.
void hide_percent_encoded(std::string_view text, bool is_step, std::vector<bool>& hidden) {
    constexpr int hexadecimal = 16;
    std::string decoded;
    std::vector<std::size_t> origins; // for each character of `text`, its place in `decoded`
    while (!text.empty()) {
        const std::string_view digits = text.substr(1, 2);
        const bool may_be_escape = text.front() == '%' && digits.size() == 2;
        const auto code = may_be_escape ? parse_number<unsigned char>(digits, hexadecimal) : std::nullopt;
        const std::size_t size = code ? 1 + digits.size() : 1;
        origins.insert(origins.end(), size, decoded.size());
        decoded += code ? static_cast<char>(*code) : text.front();
        text.remove_prefix(size);
    }
    const std::vector<bool> hidden_decoded = Masker(decoded, is_step).hidden();
    for (std::size_t i = 0; i < hidden.size(); ++i) {
        hidden[i] = hidden[i] || hidden_decoded[origins[i]];
    }
}

std::vector<bool> hidden_in(std::string_view text, bool is_step) {
    // Most steps have a plain name, and a job may mark millions.
    constexpr std::size_t longest_plain = 16;
    if (text.size() <= longest_plain && text.find_first_of(" \t\r\n=:<,(%\0"sv) == std::string_view::npos) {
        return std::vector<bool>(text.size());
    }
    std::vector<bool> hidden = Masker(text, is_step).hidden();
    if (contains(text, "%")) {
        hide_percent_encoded(text, is_step, hidden);
    }
    return hidden;
}

std::string with_secrets_hidden(std::string_view text, bool is_step) {
    const std::vector<bool> hidden = hidden_in(text, is_step);
    std::string result;
    for (std::size_t i = 0; i < text.size(); ++i) {
        result += !hidden[i] ? text.substr(i, 1) : i == 0 || !hidden[i - 1] ? "***" : "";
    }
    return result;
}

} // namespace

std::string_view without_cut_url(std::string_view text, std::size_t limit) {
    const std::size_t url = text.rfind("://");
    const bool is_cut =
        text.size() >= limit && text.find_first_of(std::string_view(" @\0", 3), url) == std::string_view::npos;
    return is_cut ? text.substr(0, url) : text;
}

std::string masked(std::string_view text) {
    return with_secrets_hidden(text, false);
}

std::string masked_step(std::string_view name) {
    return with_secrets_hidden(name, true);
}

std::vector<bool> secret_characters(std::string_view text) {
    return hidden_in(text, true);
}

} // namespace gpuscope
