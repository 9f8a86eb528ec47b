#include "host/sysfs.hpp"

#include <algorithm>
#include <cerrno>

#include "base/text.hpp"
#include "platform/file.hpp"

namespace gpuscope::sysfs {
namespace {

/// A copy of /sys that tar has made fills each file up with zeros.
std::string_view up_to_zeros(std::string_view bytes) {
    return trim(take_until(bytes, '\0'));
}

} // namespace

std::string text(const std::string& path) {
    return std::string(up_to_zeros(PolledFile(path).read().value_or("")));
}

Reading number(const std::string& path) {
    const auto bytes = PolledFile(path).read();
    if (!bytes) {
        const int error = bytes.error();
        if (error == ENOENT || error == ENOTDIR || error == EOPNOTSUPP || error == EINVAL || error == ENODATA) {
            return Reason::unsupported;
        }
        return error == EACCES ? Reason::no_permission : Reason::failed;
    }
    std::string_view rest = up_to_zeros(*bytes);
    const auto value = parse_number<double>(take_word(rest));
    return value ? Reading(*value) : Reason::unsupported;
}

std::vector<std::string> entries(const std::string& folder, std::string_view prefix) {
    std::vector<std::string> paths;
    for (const std::string& name : list_directory(folder).value_or(std::vector<std::string>())) {
        if (name.starts_with(prefix)) {
            paths.push_back(formatted("{}/{}", folder, name));
        }
    }
    std::ranges::stable_sort(paths, {}, &std::string::size);
    return paths;
}

} // namespace gpuscope::sysfs
