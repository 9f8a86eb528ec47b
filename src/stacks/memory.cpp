#include "stacks/memory.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "platform/clock.hpp"

namespace gpuscope::stacks {
namespace {

/// The bits of an entry of /proc/PID/pagemap for a page that is present or swapped. A device's memory has neither.
constexpr std::uint64_t present_or_swapped = std::uint64_t{3} << 62U;
/// Without pagemap, as under gVisor, the map is all there is to go by. A framework's takes milliseconds to read.
constexpr Duration least_map_period = 500ms;
constexpr Duration oldest_map = 10s;

/// The recording needs descriptors more than stacks do.
bool are_descriptors_scarce(const Descriptor& newest) {
    rlimit limit{};
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && std::cmp_greater(newest.get(), limit.rlim_cur / 4 * 3);
}

} // namespace

// Not through a PolledFile, whose buffer would stay as large as the largest map.
std::string read_maps(const HostRoot& root, int pid) {
    const Descriptor file(open(root.process(pid, "maps").c_str(), O_RDONLY | O_CLOEXEC));
    std::string maps;
    std::array<char, 8192> piece{};
    for (ssize_t got = 0; (got = ::read(file.get(), piece.data(), piece.size())) > 0;) {
        maps.append(piece.data(), static_cast<std::size_t>(got));
    }
    return maps;
}

bool Memory::open_files() {
    if (!file_.valid() && !is_refused_) {
        auto opened = access_.open_memory(pid_);
        is_refused_ = !opened && (opened.error() == EACCES || opened.error() == EPERM);
        if (opened && !are_descriptors_scarce(*opened)) {
            file_ = std::move(*opened);
            pagemap_ = Descriptor(open(access_.root().process(pid_, "pagemap").c_str(), O_RDONLY | O_CLOEXEC));
        }
    }
    return file_.valid();
}

// A line is: from-to permissions offset device inode path.
std::vector<Memory::Mapping> Memory::mappings_in(std::string_view maps, bool anonymous_too) {
    constexpr int hexadecimal = 16;
    std::vector<Mapping> mappings;
    while (!maps.empty()) {
        std::string_view line = take_until(maps, '\n');
        const auto from = parse_number<std::uint64_t>(take_until(line, '-'), hexadecimal).value_or(0);
        const auto to = parse_number<std::uint64_t>(take_word(line), hexadecimal).value_or(0);
        const std::string_view permissions = take_word(line);
        for (int field = 0; field < 3; ++field) {
            take_word(line);
        }
        const std::string_view path = trim(line);
        const bool is_file = path.starts_with('/') && (!path.starts_with("/dev/") || path.starts_with("/dev/shm/"));
        const bool is_anonymous = path.empty() || is_one_of(path, "[heap] [stack]") || path.starts_with("[anon:");
        if (permissions.starts_with('r') && permissions.ends_with('p') &&
            (is_file || (is_anonymous && anonymous_too))) {
            if (mappings.empty() || mappings.back().to != from) {
                mappings.push_back({from});
            }
            mappings.back().to = to;
        }
    }
    return mappings;
}

bool Memory::is_mapped(std::uint64_t address) const {
    const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::to);
    return found != mappings_.end() && found->from <= address;
}

bool Memory::is_safe(std::uint64_t page) {
    if (safe_pages_.contains(page)) {
        return true;
    }
    std::uint64_t entry = 0;
    std::ignore = pread(pagemap_.get(), &entry, sizeof entry, static_cast<off_t>(page * sizeof entry));
    if ((entry & present_or_swapped) == 0) {
        const std::uint64_t address = page * static_cast<std::uint64_t>(page_bytes());
        if (!pagemap_.valid() && now() - mapped_at_ >= (is_mapped(address) ? oldest_map : least_map_period)) {
            mapped_at_ = now();
            mappings_ = mappings_in(read_maps(access_.root(), pid_), true);
        }
        if (!is_mapped(address)) {
            return false;
        }
    }
    safe_pages_.insert(page);
    return true;
}

std::size_t Memory::read(std::uint64_t address, std::span<std::byte> into) {
    constexpr std::uint64_t end_of_user_space = std::uint64_t{1} << 56U;
    const auto page_size = static_cast<std::uint64_t>(page_bytes());
    if (address < page_size || address >= end_of_user_space || !open_files()) {
        return 0;
    }
    std::size_t done = 0;
    while (done < into.size()) {
        const auto to_next_page = [&](std::size_t at) {
            return std::min<std::size_t>(at + page_size - ((address + at) % page_size), into.size());
        };
        std::size_t end = done;
        while (end < into.size() && is_safe((address + end) / page_size)) {
            end = to_next_page(end);
        }
        const ssize_t got =
            end > done ? pread(file_.get(), &into[done], end - done, static_cast<off_t>(address + done)) : 0;
        is_gone_ = is_gone_ || (end > done && got == 0);
        done += static_cast<std::size_t>(std::max<ssize_t>(got, 0));
        if (done < end || !pagemap_.valid()) {
            break;
        }
        // The page at `end` is not safe, if the range goes on.
        end = to_next_page(done);
        std::ranges::fill(into.subspan(done, end - done), std::byte());
        done = end;
    }
    return done;
}

} // namespace gpuscope::stacks
