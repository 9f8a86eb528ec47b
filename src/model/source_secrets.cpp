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

/// Programs have many keys and tokens, such as `key="loss"`. Under such a name, only what looks like a secret is one.
bool is_secret_value(std::string_view name, std::string_view value) {
    constexpr std::size_t shortest = 8;
    const Secrecy secrecy = secrecy_of(name);
    if (secrecy == Secrecy::none || (contains(value, "{") && value.ends_with('}') && !has_digit(value))) {
        return false;
    }
    constexpr auto telling = std::to_array<std::string_view>(
        {"pass", "pw", "secret", "api", "access", "auth", "private", "credential", "hf", "wandb", "bearer", "webhook"});
    const std::string lower = lower_case(name);
    const bool is_plain = std::ranges::none_of(telling, [&](std::string_view word) { return contains(lower, word); });
    const bool is_constant = std::ranges::none_of(name, [](unsigned char c) { return std::islower(c) != 0; });
    const bool looks_secret =
        value.size() >= shortest && has_digit(value) && value.find_first_of(" ./<{") == std::string_view::npos;
    return looks_secret || (secrecy == Secrecy::secret && (!is_plain || (is_constant && lower.ends_with("token"))));
}

/// URLs, tokens and commands in a literal or a comment. Prose, as in "token: the next word", and the fields of
/// templates stay.
void blank_in_text(std::string& source, std::size_t from, std::size_t to) {
    const std::string text = source.substr(from, to - from);
    const std::vector<bool> hidden = secret_characters(text);
    for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
        for (end = at; end < text.size() && hidden[end];) {
            ++end;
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
    for (std::size_t at = 0; at < text.size();) {
        if (starts_comment(text, at, language)) {
            const std::size_t end = std::min(text.find('\n', at), text.size());
            blank_in_text(source, std::exchange(at, end), end);
        } else if (text[at] == '"' || text[at] == '\'') {
            const std::string_view quote = text.substr(at, text.substr(at, 3) == std::string(3, text[at]) ? 3 : 1);
            const std::size_t from = at + quote.size();
            const std::size_t to = end_of_literal(text, from, quote);
            const auto is_its_name = [&](std::string_view name) {
                return is_secret_value(name, text.substr(from, to - from));
            };
            if (std::ranges::any_of(names_before(text.substr(at - std::min(at, reach), std::min(at, reach))),
                                    is_its_name)) {
                std::ranges::replace_if(
                    std::span(source).subspan(from, to - from), [](char c) { return c != '\n'; }, '\0');
            } else {
                blank_in_text(source, from, to);
            }
            at = to + quote.size();
        } else {
            ++at;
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
