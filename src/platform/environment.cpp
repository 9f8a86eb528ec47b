#include "platform/environment.hpp"

#include <array>
#include <climits>
#include <clocale>
#include <cstdlib>

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.hpp"
#include "platform/file.hpp"

namespace gpuscope {

std::optional<std::string> environment_variable(const char* name) {
    const char* const value = std::getenv(name);
    return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::string hostname() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

std::string install_prefix() {
    const std::string program = read_link("/proc/self/exe");
    const std::string bin = program.substr(0, program.rfind('/'));
    return bin.substr(0, bin.rfind('/'));
}

void adopt_locale() {
    if (std::setlocale(LC_CTYPE, "") == nullptr) {
        // Containers often inherit a LANG whose locale they lack. Its terminal is UTF-8 all the same.
        std::string wanted;
        for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
            wanted = wanted.empty() ? environment_variable(variable).value_or("") : wanted;
        }
        std::setlocale(LC_CTYPE, contains(lower_case(wanted), "utf") ? "C.UTF-8" : "C");
    }
    if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") {
        std::setlocale(LC_CTYPE, "C");
    }
}

bool colour_allowed() {
    return environment_variable("NO_COLOR").value_or("").empty() && environment_variable("TERM") != "dumb";
}

std::optional<int> terminal_columns(int fd) {
    constexpr int usual_columns = 80;
    winsize size{};
    if (ioctl(fd, TIOCGWINSZ, &size) != 0) {
        return std::nullopt;
    }
    return size.ws_col > 0 ? size.ws_col : usual_columns;
}

} // namespace gpuscope
