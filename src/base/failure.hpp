#pragma once

#include <string>
#include <utility>

#include <tl/expected.hpp>

namespace gpuscope {

/// Something that the world did wrong, in sentences for the user.
struct Failure {
    std::string cause;
    std::string remedy;

    [[nodiscard]] std::string message() const { return remedy.empty() ? cause : cause + " " + remedy; }
    bool operator==(const Failure&) const = default;
};

template <class T> using Result = tl::expected<T, Failure>;

inline tl::unexpected<Failure> fail(std::string cause, std::string remedy) {
    return tl::unexpected(Failure{std::move(cause), std::move(remedy)});
}

} // namespace gpuscope

/// If the Result has failed, the function that this stands in returns the same failure.
#define RETURN_IF_FAILED(...)                                                                                          \
    do {                                                                                                               \
        if (const auto& result_to_check = (__VA_ARGS__); !result_to_check) {                                           \
            return tl::unexpected<gpuscope::Failure>(result_to_check.error());                                         \
        }                                                                                                              \
    } while (false)
