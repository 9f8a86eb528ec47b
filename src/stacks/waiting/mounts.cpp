#include "stacks/waiting/mounts.hpp"

#include "base/text.hpp"

namespace gpuscope::stacks {
namespace {

/// The kernel writes a space as \040.
std::string without_escapes(std::string_view field) {
    constexpr int octal = 8;
    std::string text(take_until(field, '\\'));
    while (field.size() >= 3) {
        text += static_cast<char>(parse_number<int>(field.substr(0, 3), octal).value_or('?'));
        field.remove_prefix(3);
        text += take_until(field, '\\');
    }
    return text;
}

} // namespace

// A line is: four fields, the mount point, more fields, a dash, the type, the source. Later mounts cover earlier ones.
std::string mount_of(const HostRoot& root, int pid, std::string_view path) {
    const std::string table = read_value(root.process(pid, "mountinfo"));
    std::string mount;
    for (std::size_t longest = 0; std::string_view line : split(table, '\n')) {
        for (int field = 0; field < 4; ++field) {
            take_word(line);
        }
        const std::string point = without_escapes(take_word(line));
        const std::size_t dash = line.find(" - ");
        if (dash != std::string_view::npos && point.size() >= longest && path.starts_with(point) &&
            (point == "/" || path == point || path[point.size()] == '/')) {
            line.remove_prefix(dash + 3);
            const std::string_view type = take_word(line);
            mount = formatted("{} ({}, {})", point, type, without_escapes(take_word(line)));
            longest = point.size();
        }
    }
    return mount;
}

} // namespace gpuscope::stacks
