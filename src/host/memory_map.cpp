#include "host/memory_map.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

#include "base/text.hpp"
#include "platform/file.hpp"

namespace gpuscope {
namespace {

struct FrameworkLibrary {
    std::string_view part; ///< of the path of a file whose code is mapped
    Framework framework;
};

// No part is a bare folder such as /cupy/, which is also what people call their environments.
constexpr auto signs = std::to_array<FrameworkLibrary>({
    {"/libtorch_cpu.", Framework::pytorch},
    {"/libtorch_python.", Framework::pytorch},
    {"/libtorch_cuda", Framework::pytorch_cuda},
    {"-packages/jaxlib/", Framework::jax},
    {"/libjax_common.", Framework::jax},
    {"/xla_cuda_plugin.", Framework::jax},
    {"/libtensorflow.", Framework::tensorflow},
    {"/libtensorflow_", Framework::tensorflow},
    {"/_pywrap_tensorflow", Framework::tensorflow},
    {"/cupy/_core/", Framework::cupy},
    {"/cupy_backends/", Framework::cupy},
    {"/librmm.", Framework::rapids},
    {"-packages/rmm/", Framework::rapids},
    {"/libcudf.", Framework::rapids},
    {"/libcuml", Framework::rapids},
    {"/libmw", Framework::matlab},
    {"/libR.so", Framework::r},
    {"/bin/exec/R", Framework::r},
    {"/libnccl.so", Framework::nccl},
    {"/libcuda.so", Framework::cuda},
});

MemoryMap::Range parse_range(std::string_view text) {
    constexpr int hexadecimal = 16;
    const auto from = parse_number<std::uint64_t>(take_until(text, '-'), hexadecimal).value_or(0);
    return {from, std::max(from, parse_number<std::uint64_t>(text, hexadecimal).value_or(0))};
}

/// A line is: from-to permissions offset device inode path.
void add_line(MemoryMap& map, std::string_view line) {
    const std::string_view range = take_until(line, ' ');
    const bool is_code = contains(take_until(line, ' '), "x");
    const std::string_view path = line.substr(std::min(line.find_first_of("/["), line.size()));
    // Managed memory is mapped from this device. A CUDA context maps 2 MiB of it even without any.
    if (path == "/dev/nvidia-uvm" || path == "/dev/nvidia-uvm (deleted)") {
        const auto [from, to] = parse_range(range);
        map.managed_bytes = map.managed_bytes.value() + static_cast<double>(to - from);
    } else if (is_code) {
        for (const FrameworkLibrary& sign : signs) {
            if (contains(path, sign.part)) {
                map.frameworks |= sign.framework;
            }
        }
        if (path == "[vdso]" || contains(path, "/libcuda.so")) {
            map.driver_code.push_back(parse_range(range));
        }
    }
}

MemoryMap unreadable(int error) {
    return {.managed_bytes = error == EACCES || error == EPERM ? Reason::no_permission : Reason::failed};
}

} // namespace

bool MemoryMap::in_driver(std::uint64_t address) const {
    return std::ranges::any_of(driver_code,
                               [&](const Range& code) { return address >= code.from && address < code.to; });
}

// In pieces: the whole can be megabytes, which the allocator would keep.
MemoryMap read_memory_map(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.valid()) {
        return unreadable(errno);
    }
    MemoryMap map{.managed_bytes = 0.0};
    std::array<char, 8192> piece{};
    std::string text;
    bool has_lines = false;
    for (ssize_t got = 0; (got = read(file.get(), piece.data(), piece.size())) != 0;) {
        if (got < 0) {
            return unreadable(errno);
        }
        text.append(piece.data(), static_cast<std::size_t>(got));
        const std::size_t whole = text.rfind('\n') + 1;
        for (std::string_view lines(text.data(), whole); !lines.empty(); has_lines = true) {
            add_line(map, take_until(lines, '\n'));
        }
        text.erase(0, whole);
    }
    return has_lines ? map : unreadable(ESRCH); // A process that has ended shows none.
}

} // namespace gpuscope
