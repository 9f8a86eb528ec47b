#include "model/frameworks.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuscope {

Frameworks Frameworks::parse(std::string_view ids) {
    Frameworks found;
    for (const std::string_view id : split(ids, ' ')) {
        if (const auto* const known = std::ranges::find(framework_ids, id); known != framework_ids.end()) {
            found |= static_cast<Framework>(known - framework_ids.begin());
        }
    }
    return found;
}

std::string Frameworks::text() const {
    std::vector<std::string> ids;
    for (std::size_t i = 0; i < framework_ids.size(); ++i) {
        if (has(static_cast<Framework>(i))) {
            ids.emplace_back(framework_ids.at(i));
        }
    }
    return join(ids, " ");
}

bool Frameworks::has_runtime() const {
    return std::ranges::any_of(vendors, [&](const VendorInfo& each) { return has(runtime_of(each.vendor)); });
}

bool Frameworks::is_built_for(Vendor vendor) const {
    constexpr std::array halves{Framework::pytorch_cuda, Framework::pytorch_rocm, Framework::pytorch_xpu};
    return has(runtime_of(vendor)) || has(halves.at(static_cast<std::size_t>(vendor)));
}

} // namespace gpuscope
