#pragma once

// Whether one word names a secret, or looks like one.

#include <cstdint>
#include <string_view>

namespace gpuscope {

/// What the name of an option or variable says about its value.
enum class Secrecy : std::uint8_t {
    none,
    unless_number, ///< as --tokens or HF_TOKEN_WRITE, which may also be a count, such as --max-tokens
    secret,
};

Secrecy secrecy_of(std::string_view name);

/// The name is also a word of everyday work, and the value is a number or a plain word, as in "forward_pass: encoder".
bool is_everyday_pair(std::string_view name, std::string_view value);

/// It begins as a service's tokens do, such as hf_ or glpat-, and is long enough to be one.
bool has_token_prefix(std::string_view word);
/// It is long, and mixes digits and cases as no name that a person chose does.
bool looks_random(std::string_view word);

} // namespace gpuscope
