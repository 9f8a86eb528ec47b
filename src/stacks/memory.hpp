#pragma once

#include <span>
#include <unordered_set>

#include "stacks/access.hpp"

namespace gpuscope::stacks {

/// A process's ordinary memory. A pointer that was read at a bad moment can lead anywhere, and reading a device's
/// mapping or managed memory would disturb the job. So only pages that are in RAM or swap, or of a file, are read.
class Memory {
public:
    /// It is opened at the first read.
    Memory(const Access& access, int pid) : access_(access), pid_(pid) {}

    /// As python::ReadMemory. Other pages read as zeros, which is what those hold that the process never touched.
    std::size_t read(std::uint64_t address, std::span<std::byte> into);
    /// Takes the text of its `maps` file, for the pages of files.
    void use_map(std::string_view maps) {
        mappings_ = mappings_in(maps, false);
        mapped_at_ = {};
        is_refused_ = false; // A new worker may have allowed us since the last search.
    }
    /// Has each page checked again before its next read. Addresses get reused.
    void forget_pages() { safe_pages_.clear(); }
    /// The process has ended, or runs another program.
    [[nodiscard]] bool is_gone() const { return is_gone_; }
    /// The kernel did not let it be opened.
    [[nodiscard]] bool is_refused() const { return is_refused_; }

private:
    struct Mapping {
        std::uint64_t from = 0;
        std::uint64_t to = 0;
    };

    static std::vector<Mapping> mappings_in(std::string_view maps, bool anonymous_too);
    bool open_files();
    bool is_safe(std::uint64_t page);
    [[nodiscard]] bool is_mapped(std::uint64_t address) const;

    const Access& access_;
    int pid_;
    Descriptor file_;
    Descriptor pagemap_;
    bool is_gone_ = false;
    bool is_refused_ = false;
    std::unordered_set<std::uint64_t> safe_pages_;
    std::vector<Mapping> mappings_; ///< that may be read even where pagemap shows no page
    Instant mapped_at_;
};

/// The text of /proc/PID/maps. Empty if it cannot be read.
std::string read_maps(const HostRoot& root, int pid);

} // namespace gpuscope::stacks
