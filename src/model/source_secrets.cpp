#include "model/source_secrets.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "base/text.hpp"
#include "model/secret_words.hpp"
#include "model/secrets.hpp"

namespace gpuscope {
namespace {

bool is_name_part(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.' || c == '-';
}

bool has_digit(std::string_view text) {
    return text.find_first_of("0123456789") != std::string_view::npos;
}

/// Removes and returns the name that `text` ends with.
std::string_view take_last_name(std::string_view& text) {
    std::size_t size = 0;
    while (size < text.size() && is_name_part(text[text.size() - 1 - size])) {
        ++size;
    }
    const std::string_view name = text.substr(text.size() - size);
    text.remove_suffix(size);
    return name;
}

void drop_last(std::string_view& text, std::string_view any) {
    text = text.substr(0, text.find_last_not_of(any) + 1);
}

/// The names that a literal may be the value of, from the code before it: `NAME = `, `NAME: str = `, `"NAME": `,
/// `env["NAME"] <- `, `setdefault("NAME", ` and `NAME=("user", `.
std::vector<std::string_view> names_before(std::string_view code) {
    drop_last(code, "rRbBuUfF"); // the literal's prefix
    drop_last(code, " \t\n\\(");
    if (code.ends_with("\",") || code.ends_with("',")) {
        code.remove_suffix(2);
        const std::size_t quote = code.find_last_of("\"'");
        if (quote == std::string_view::npos || !code.substr(0, quote).ends_with('(')) {
            return {};
        }
        const std::string_view first = code.substr(quote + 1);
        code = code.substr(0, quote - 1);
        drop_last(code, " =");
        const std::string_view function = take_last_name(code);
        return {function.ends_with("auth") || function.ends_with("Auth") || function.ends_with("login") ? "password"
                                                                                                        : first};
    }
    if (code.ends_with("login")) {
        return {"password"};
    }
    const bool assigns = code.ends_with('=') || code.ends_with("<-");
    if (!assigns && !code.ends_with("\":") && !code.ends_with("':")) {
        return {};
    }
    drop_last(code, "=!:<- \t");
    drop_last(code, "\"']");
    std::vector<std::string_view> names{take_last_name(code)};
    const std::string_view line = code.substr(code.rfind('\n') + 1);
    if (const std::size_t colon = line.rfind(':');
        assigns && colon != std::string_view::npos && line.find_first_of(",=(\"'", colon) == std::string_view::npos) {
        code = line.substr(0, colon);
        names.push_back(take_last_name(code));
    }
    return names;
}

bool has_lower_case(std::string_view text) {
    return std::ranges::any_of(text, [](unsigned char c) { return std::islower(c) != 0; });
}

/// Programs have many keys and tokens, such as `key="loss"`. This name is not of that everyday kind.
bool is_telling(std::string_view name) {
    constexpr auto telling = std::to_array<std::string_view>(
        {"pass", "pw", "secret", "api", "access", "auth", "private", "credential", "hf", "wandb", "bearer", "webhook"});
    const std::string lower = lower_case(name);
    return std::ranges::any_of(telling, [&](std::string_view word) { return contains(lower, word); }) ||
           (!has_lower_case(name) && lower.ends_with("token"));
}

bool looks_secret(std::string_view value) {
    constexpr std::size_t shortest = 8;
    return value.size() >= shortest && has_digit(value) && value.find_first_of(" ./<{") == std::string_view::npos;
}

bool is_template(std::string_view value) {
    return contains(value, "{") && value.ends_with('}') && !has_digit(value);
}

/// Under an everyday name, only what looks like a secret is one.
bool is_secret_value(std::string_view name, std::string_view value) {
    const Secrecy secrecy = secrecy_of(name);
    return secrecy != Secrecy::none && !is_template(value) &&
           (looks_secret(value) || (secrecy == Secrecy::secret && is_telling(name)));
}

/// A secret need not stand next to its name, as in `key = getenv("KEY") or "…"` and `option("--password",
/// default="…")`. This follows one statement, and remembers whether it has named a secret.
class Statement {
public:
    void take_name(std::string_view name) {
        const Secrecy secrecy = secrecy_of(name);
        names_key_ = names_key_ || secrecy == Secrecy::secret;
        names_secret_ = names_secret_ || (secrecy != Secrecy::none && is_telling(name));
    }

    /// The code up to a character that is in no name, literal or comment.
    void take_sign(std::string_view code) {
        const char sign = code.back();
        depth_ = std::max(depth_ + (contains("([{", {&sign, 1}) ? 1 : contains(")]}", {&sign, 1}) ? -1 : 0), 0);
        assigns_secret_ = assigns_secret_ || (names_secret_ && depth_ == 0 && (sign == '=' || sign == '<'));
        if (depth_ == 0 && (sign == ';' || (sign == '\n' && !code.ends_with("\\\n")))) {
            *this = {};
        }
    }

    /// Whether the literal that follows `code` is a secret.
    bool take_literal(std::string_view code, std::string_view value) {
        const std::string_view previous = std::exchange(last_literal_, value);
        const bool is_name = std::ranges::all_of(value, is_name_part) && !has_digit(value) &&
                             (value.starts_with('-') || !has_lower_case(value) || secrecy_of(value) != Secrecy::none);
        if (is_name) {
            take_name(value);
            return false;
        }
        drop_last(code, " \t\n=");
        const bool follows_option = previous.starts_with('-') && code.ends_with(',');
        const bool is_value = assigns_secret_ || is_one_of(take_last_name(code), "default or else") ||
                              (follows_option && secrecy_of(previous) != Secrecy::none);
        return (names_secret_ && !is_template(value) && (is_value || looks_secret(value))) ||
               (names_key_ && is_value && looks_secret(value)) ||
               (follows_option && is_one_of(previous, "-u --user") && contains(value, ":"));
    }

    [[nodiscard]] bool assigns_secret() const { return assigns_secret_; }

private:
    int depth_ = 0;
    bool names_key_ = false; ///< also by an everyday name
    bool names_secret_ = false;
    bool assigns_secret_ = false;
    std::string_view last_literal_;
};

/// URLs, tokens and commands in a literal or a comment. Prose, as in "token: the next word", and the fields of
/// templates stay.
void blank_in_text(std::string& source, std::size_t from, std::size_t to) {
    const std::string text = source.substr(from, to - from);
    const std::vector<bool> hidden = secret_characters(text);
    for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
        for (end = at; end < text.size() && hidden[end];) {
            ++end;
        }
        if (is_one_of(std::string_view(text).substr(at, end - at), "is was")) { // as in "the password is …"
            at = std::min(end + 1, text.size());
            end = std::min(text.find_first_of(" \n", at), text.size());
            end = has_digit(text.substr(at, end - at)) ? end : at;
        }
        const std::string_view run = std::string_view(text).substr(at, end - at);
        for (std::string_view rest = run; !rest.empty();) {
            const std::string_view word = take_word(rest);
            if (!word.empty() && !contains("{%$", word.substr(0, 1)) && (word == trim(run) || has_digit(word))) {
                source.replace(from + static_cast<std::size_t>(word.data() - text.data()), word.size(), word.size(),
                               '\0');
            }
        }
    }
}

/// Where the literal whose text begins at `at` ends. One with a single quote ends with its line at the latest.
std::size_t end_of_literal(std::string_view source, std::size_t at, std::string_view quote) {
    while (at < source.size() && !source.substr(at).starts_with(quote) && (quote.size() > 1 || source[at] != '\n')) {
        at += source[at] == '\\' ? 2U : 1U;
    }
    return std::min(at, source.size());
}

bool starts_comment(std::string_view source, std::size_t at, Language language) {
    const std::string_view rest = source.substr(at);
    if (language == Language::native) {
        return rest.starts_with("//") || rest.starts_with("/*") || rest.starts_with("! ");
    }
    // A notebook's magics and shell commands count too, and so does a URL in a string of R's that has several lines.
    return rest.front() == '#' || rest.starts_with("://") ||
           ((rest.front() == '%' || rest.front() == '!') && (at == 0 || source[at - 1] == '\n'));
}

} // namespace

void blank_secrets(std::string& source, Language language) {
    constexpr std::size_t reach = 200;
    const std::string original = source;
    const std::string_view text = original;
    const auto blank = [&](std::size_t from, std::size_t to) {
        std::ranges::replace_if(std::span(source).subspan(from, to - from), [](char c) { return c != '\n'; }, '\0');
    };
    Statement statement;
    for (std::size_t at = 0; at < text.size();) {
        if (starts_comment(text, at, language)) {
            const std::size_t end = std::min(text.find('\n', at), text.size());
            blank_in_text(source, std::exchange(at, end), end);
        } else if (text[at] == '"' || text[at] == '\'') {
            const std::string_view quote = text.substr(at, text.substr(at, 3) == std::string(3, text[at]) ? 3 : 1);
            const std::size_t from = at + quote.size();
            const std::size_t to = end_of_literal(text, from, quote);
            const std::string_view code = text.substr(at - std::min(at, reach), std::min(at, reach));
            const std::string_view value = text.substr(from, to - from);
            const auto is_its_name = [&](std::string_view name) { return is_secret_value(name, value); };
            if (statement.take_literal(code, value) || std::ranges::any_of(names_before(code), is_its_name) ||
                contains(value, "PRIVATE KEY-----")) {
                blank(from, to);
            } else {
                blank_in_text(source, from, to);
            }
            at = to + quote.size();
        } else if (is_name_part(text[at])) {
            constexpr std::size_t shortest_pin = 6;
            const std::string_view rest = text.substr(at);
            const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, is_name_part));
            if (statement.assigns_secret() && name.size() >= shortest_pin && parse_number<std::uint64_t>(name)) {
                blank(at, at + name.size());
            }
            statement.take_name(name);
            at += name.size();
        } else {
            statement.take_sign(text.substr(0, ++at));
        }
    }
}

std::string with_blanks_masked(std::string_view source) {
    std::string text;
    for (std::size_t blank = 0; (blank = source.find('\0')) != std::string_view::npos;) {
        text.append(source.substr(0, blank)).append("***");
        source.remove_prefix(std::min(source.find_first_not_of('\0', blank), source.size()));
    }
    text += source;
    return text;
}

std::string masked_source(std::string source, Language language) {
    blank_secrets(source, language);
    return with_blanks_masked(source);
}

} // namespace gpuscope
