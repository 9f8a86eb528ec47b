#include "model/secret_words.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace gpuscope {
namespace {

enum class Character : std::uint8_t { lower, upper, digit, other };

Character character_of(char c) {
    if (c >= '0' && c <= '9') {
        return Character::digit;
    }
    return c >= 'a' && c <= 'z' ? Character::lower : c >= 'A' && c <= 'Z' ? Character::upper : Character::other;
}

std::size_t count_of(std::string_view word, Character kind) {
    return static_cast<std::size_t>(std::ranges::count(word, kind, character_of));
}

/// --hf-token, db.apiKey and HF_TOKEN give their words in lower case.
std::vector<std::string> words_in(std::string_view name) {
    std::vector<std::string> words;
    Character before = Character::other;
    for (const char c : name) {
        const Character kind = character_of(c);
        if (kind != Character::other) {
            if (before == Character::other || (kind == Character::upper && before == Character::lower)) {
                words.emplace_back();
            }
            words.back() += static_cast<char>(std::tolower(c));
        }
        before = kind;
    }
    return words;
}

/// Also as the end of a word, as in PGPASSWORD.
bool is_long_secret_word(std::string_view word) {
    constexpr auto endings =
        std::to_array<std::string_view>({"password", "passwd", "passphrase", "sshpass", "secret", "token", "apikey",
                                         "accesskey", "secretkey", "privatekey", "authkey", "accountkey", "credential",
                                         "authorization", "bearer", "cookie", "signature", "webhook", "sessionid"});
    return std::ranges::any_of(endings, [&](std::string_view ending) { return word.ends_with(ending); });
}

bool is_secret_word(std::string_view word) {
    // As in DBPASS and OPENAIKEY, but not in "bypass" or "monkey".
    const auto is_joined = [&](std::string_view ending) {
        return word.ends_with(ending) &&
               is_one_of(
                   word.substr(0, word.size() - ending.size()),
                   "db pg sql mysql redis smtp mail ftp proxy user admin root store openai wandb hf aws app license");
    };
    return is_one_of(word, "key pass pwd pw auth sig pat jwt") || is_long_secret_word(word) || is_joined("pass") ||
           is_joined("pwd") || is_joined("key");
}

} // namespace

Secrecy secrecy_of(std::string_view name) {
    const std::vector<std::string> words = words_in(name);
    // --key-file and --token-type tell where or what a secret is, and not the secret.
    if (words.empty() || is_one_of(words.back(), "file path dir name type id ids env stdin method mode")) {
        return Secrecy::none;
    }
    // A dataset's fields have keys too, and a model's vocabulary has tokens.
    const std::string_view kind = words.size() > 1 ? std::string_view(words[words.size() - 2]) : "";
    if ((is_one_of(words.back(), "key keys") &&
         is_one_of(kind, "text label sort batch metric input output target json image caption prompt column group")) ||
        (is_one_of(words.back(), "token tokens") &&
         is_one_of(kind, "eos bos pad unk sep cls mask stop special placeholder initializer instance class"))) {
        return Secrecy::none;
    }
    // Hadoop puts the account after the word, as in fs.azure.account.key.NAME.blob.core.windows.net.
    if (is_secret_word(words.back()) || contains(name, ".account.key.")) {
        return Secrecy::secret;
    }
    const bool is_variable = count_of(name, Character::lower) == 0;
    for (std::size_t i = 0; i < words.size(); ++i) {
        std::string_view word = words[i];
        word = word.substr(0, word.find_last_not_of("0123456789") + 1);
        word.remove_suffix(word.ends_with('s') && !word.ends_with("pass") ? 1 : 0);
        // In the middle of an option, a short word mostly means something else, as in --key-column.
        const bool may_be_short = is_variable || i + 1 == words.size() || (i > 0 && words[i - 1] == "api");
        if (may_be_short ? is_secret_word(word) : is_long_secret_word(word)) {
            return Secrecy::unless_number;
        }
    }
    return Secrecy::none;
}

bool is_everyday_pair(std::string_view name, std::string_view value) {
    constexpr std::size_t longest_word = 12;
    constexpr std::size_t longest_label = 4;
    const std::vector<std::string> words = words_in(name);
    const auto tells_of_secret = [](const std::string& word) {
        return is_one_of(word, "api access secret auth private db hf wandb user admin");
    };
    if (name.starts_with('-') || count_of(name, Character::lower) == 0 ||
        !is_one_of(words.back(), "key pass token sig signature pat") || std::ranges::any_of(words, tells_of_secret)) {
        return false;
    }
    return std::ranges::all_of(split(value, ' '), [](std::string_view word) {
        return word.size() <= longest_label ||
               (word.size() <= longest_word &&
                (word.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string_view::npos ||
                 (contains(word, ".") && parse_number<double>(word))));
    });
}

bool has_token_prefix(std::string_view word) {
    constexpr std::size_t shortest_rest = 16;
    const auto has = [&](std::string_view prefix) {
        return word.starts_with(prefix) && word.size() >= prefix.size() + shortest_rest;
    };
    constexpr auto telling = std::to_array<std::string_view>(
        {"ghp_",    "gho_",  "ghs_",      "ghu_",    "ghr_",     "github_pat_", "glpat-", "gldt-", "glrt-",
         "glptt-",  "xoxb-", "xoxp-",     "xoxa-",   "xapp-",    "AKIA",        "AIza",   "ya29",  "nvapi-",
         "pypi-Ag", "eyJ",   "wandb_v1_", "sk-ant-", "sk-proj-", "dckr_pat_",   "tskey-"});
    // A script may be called hf_dataset_preprocess, but has no long run of letters and digits.
    constexpr auto common = std::to_array<std::string_view>({"hf_", "sk-", "sk_", "rk_", "gsk_", "npm_", "ASIA"});
    std::size_t run = 0;
    const auto ends_long_run = [&](char c) { return (run = c == '_' || c == '-' ? 0 : run + 1) >= shortest_rest; };
    return std::ranges::any_of(telling, has) ||
           (std::ranges::any_of(common, has) && std::ranges::any_of(word, ends_long_run));
}

bool looks_random(std::string_view word) {
    constexpr std::size_t shortest = 24;
    constexpr std::size_t shortest_hex = 32;
    const std::size_t size = word.size();
    const std::size_t others = count_of(word, Character::other);
    const std::size_t digits = count_of(word, Character::digit);
    if (size < shortest || 10 * others > size || digits + others == size) {
        return false;
    }
    std::size_t changes = 0; // but from a capital to lower case, which every name has
    for (std::size_t i = 1; i < size; ++i) {
        const Character from = character_of(word[i - 1]);
        const Character to = character_of(word[i]);
        const bool ordinary = from == to || from == Character::other || to == Character::other ||
                              (from == Character::upper && to == Character::lower);
        changes += ordinary ? 0 : 1;
    }
    // Random text changes at four places in ten, and half of base 64's letters are capitals. CamelCase has far fewer.
    const std::size_t upper = count_of(word, Character::upper);
    const std::size_t lower = count_of(word, Character::lower);
    const bool mixes_cases = 4 * std::min(upper, lower) >= upper + lower && 6 * changes >= size;
    const bool mixes_digits =
        others == 0 && ((4 * changes >= size && digits > 0) || (size >= shortest_hex && 4 * digits >= size));
    return mixes_cases || mixes_digits;
}

} // namespace gpuscope
