#include "host/memory_map.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>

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
    {"/libtorch_hip", Framework::pytorch_rocm},
    {"/libtorch_xpu", Framework::pytorch_xpu},
    {"-packages/jaxlib/", Framework::jax},
    {"/libjax_common.", Framework::jax},
    {"/xla_cuda_plugin.", Framework::jax},
    {"/xla_rocm_plugin.", Framework::jax},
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
    {"/librccl.so", Framework::rccl},
    {"/libcuda.so", Framework::cuda},
    {"/libamdhip64.so", Framework::rocm},
    {"/libhsa-runtime64.so", Framework::rocm},
    {"/libze_loader.so", Framework::level_zero},
    {"/libze_intel_gpu.so", Framework::level_zero},
    {"/libigdrcl.so", Framework::level_zero}, // Intel's OpenCL, which is built from the same driver
    {"/libur_adapter_level_zero", Framework::level_zero},
});

/// What a runtime maps once it has started on a GPU. The first two are a Jetson's, which has no /dev/nvidia-uvm.
constexpr auto device_files = std::to_array<FrameworkLibrary>({
    {"/dev/nvgpu/", Framework::cuda},
    {"/dev/nvhost-ctrl-gpu", Framework::cuda},
    {"/dev/kfd", Framework::rocm},
    {"/dev/dri/renderD", Framework::level_zero},
    {"anon_inode:i915.gem", Framework::level_zero},
});

Frameworks named_in(std::string_view text, std::span<const FrameworkLibrary> table) {
    Frameworks found;
    for (const FrameworkLibrary& sign : table) {
        if (contains(text, sign.part)) {
            found |= sign.framework;
        }
    }
    return found;
}

MemoryMap::Range parse_range(std::string_view text) {
    constexpr int hexadecimal = 16;
    const auto from = parse_number<std::uint64_t>(take_until(text, '-'), hexadecimal).value_or(0);
    return {from, std::max(from, parse_number<std::uint64_t>(text, hexadecimal).value_or(0))};
}

/// A line is: from-to permissions offset device inode path.
void add_line(MemoryMap& map, std::string_view line) {
    const std::string_view range = take_until(line, ' ');
    const std::string_view permissions = take_until(line, ' ');
    const std::string_view path = line.substr(std::min(line.find_first_of("/["), line.size()));
    // Managed memory is mapped from this device. A CUDA context maps 2 MiB of it even without any.
    if (path == "/dev/nvidia-uvm" || path == "/dev/nvidia-uvm (deleted)") {
        const auto [from, to] = parse_range(range);
        map.managed_bytes = map.managed_bytes.value() + static_cast<double>(to - from);
    } else if (contains(permissions, "x")) {
        const Frameworks own = named_in(path, signs);
        map.frameworks |= own;
        if (path == "[vdso]" || own.has_runtime()) {
            map.driver_code.push_back(parse_range(range));
        }
    } else if (permissions.ends_with('s')) {
        map.devices |= named_in(line, device_files);
    }
}

MemoryMap unreadable(int error) {
    return {.managed_bytes = error == EACCES || error == EPERM ? Reason::no_permission : Reason::failed};
}

} // namespace

// Programs that only draw map some of those devices too, but have no runtime.
bool MemoryMap::has_context() const {
    return managed_bytes.value_or(0) > 0 || std::ranges::any_of(vendors, [&](const VendorInfo& each) {
               return devices.has(runtime_of(each.vendor)) && frameworks.has(runtime_of(each.vendor));
           });
}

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
