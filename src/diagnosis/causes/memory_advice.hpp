#pragma once

#include "diagnosis/diagnosis.hpp"

namespace gpuscope::causes {

/// Sets the one fact that chooses a memory finding's fix: the framework that the user's code calls.
inline void name_framework(Finding& finding) {
    using enum Framework;
    constexpr auto names = std::to_array<std::pair<Framework, std::string_view>>({{matlab, "matlab"},
                                                                                  {r, "r"},
                                                                                  {jax, "jax"},
                                                                                  {pytorch, "pytorch"},
                                                                                  {tensorflow, "tensorflow"},
                                                                                  {cupy, "cupy"},
                                                                                  {rapids, "cupy"}});
    const auto* const first =
        std::ranges::find_if(names, [&](const auto& each) { return finding.frameworks.has(each.first); });
    finding.facts.flag(first != names.end() ? first->second : "cuda");
}

} // namespace gpuscope::causes
