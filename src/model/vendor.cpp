#include "model/vendor.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuscope {

std::optional<Vendor> parse_vendor(std::string_view id) {
    const auto* const found = std::ranges::find(vendors, id, &VendorInfo::id);
    return found == vendors.end() ? std::nullopt : std::optional(found->vendor);
}

Vendors Vendors::parse(std::string_view ids) {
    Vendors named = ids.empty() ? all() : Vendors();
    for (const std::string_view id : split(ids, ',')) {
        const auto vendor = parse_vendor(lower_case(trim(id)));
        named.bits_ |= vendor ? Vendors(*vendor).bits_ : 0;
    }
    return named;
}

Vendor vendor_by_name(std::string_view gpu_name) {
    if (contains(gpu_name, "AMD") || contains(gpu_name, "Radeon") || contains(gpu_name, "Instinct")) {
        return Vendor::amd;
    }
    return contains(gpu_name, "Intel") ? Vendor::intel : Vendor::nvidia;
}

} // namespace gpuscope
