#include "diagnosis/deaths/errors.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace gpuscope::deaths {
namespace {

/// `phrases` are in lower case, with a bar between them.
bool says(const ProcessEnd& end, std::string_view phrases) {
    const std::string text = lower_case(formatted("{}: {}", end.error_type, end.error_message));
    return std::ranges::any_of(split(phrases, '|'), [&](std::string_view phrase) { return contains(text, phrase); });
}

/// Of text that begins with "1.5 GiB", "1.5GiB" or "1,024 bytes".
Reading bytes_at(std::string_view text) {
    constexpr auto units = std::to_array<std::string_view>({"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"});
    std::string digits(text.substr(0, text.find_first_not_of("0123456789.,")));
    const std::string_view rest = trim(text.substr(digits.size()));
    std::erase(digits, ',');
    const auto number = parse_number<double>(digits);
    const auto* const unit = std::ranges::find_if(units, [&](std::string_view each) { return rest.starts_with(each); });
    return number && unit != units.end() ? Reading(*number * std::pow(kibibyte, unit - units.begin())) : Reading();
}

/// The size in the first of the phrases that the text has. They have a bar between them, and a # for the size.
Reading size_in(std::string_view text, std::string_view phrases) {
    for (std::string_view after : split(phrases, '|')) {
        const std::string_view before = take_until(after, '#');
        std::size_t at = text.find(before.empty() ? after : before);
        if (at != std::string_view::npos) {
            // Without words before it, the size is the two words that come first.
            at = before.empty() ? text.rfind(' ', text.rfind(' ', at - 1) - 1) + 1 : at + before.size();
            if (const Reading bytes = bytes_at(text.substr(at)); bytes.known()) {
                return bytes;
            }
        }
    }
    return {};
}

/// TensorFlow gives "tensor with shape[32,1024] and type float".
Reading size_of_shape(std::string_view text) {
    constexpr std::string_view head = "tensor with shape[";
    constexpr auto widths = std::to_array<std::pair<std::string_view, double>>({{"bool", 1},
                                                                                {"int8", 1},
                                                                                {"uint8", 1},
                                                                                {"half", 2},
                                                                                {"bfloat16", 2},
                                                                                {"float", 4},
                                                                                {"int32", 4},
                                                                                {"double", 8},
                                                                                {"int64", 8},
                                                                                {"complex64", 8},
                                                                                {"complex128", 16}});
    text.remove_prefix(std::min(text.find(head), text.size()));
    take_until(text, '[');
    const std::vector<std::string_view> sides = split(take_until(text, ']'), ',');
    take_word(text);
    take_word(text);
    double bytes = look_up(widths, take_word(text)).value_or(0);
    for (const std::string_view side : sides) {
        bytes *= parse_number<double>(side).value_or(0);
    }
    return bytes > 0 && std::isfinite(bytes) ? Reading(bytes) : Reading();
}

} // namespace

bool has_failed(const ProcessEnd& end) {
    return end.signal || end.exit_code.value_or(0) != 0 || !error_line(end).empty();
}

bool blames_another(const ProcessEnd& end) {
    // Of Python's sockets and pipes, gloo, NCCL, and then of launchers, pools and loaders.
    return says(end, "connectionreset|brokenpipe|eoferror|connection reset|broken pipe|by peer|by remote peer|"
                     "connection closed|connection was likely closed|remote process exit|ncclremoteerror|"
                     "childfailederror|processraisedexception|processexitedexception|calledprocesserror|"
                     "brokenprocesspool|terminatedworkererror|dataloader worker (pid") &&
           !failed_allocation(end);
}

bool has_own_error(const ProcessEnd& end) {
    return !error_line(end).empty() && !blames_another(end) &&
           !is_one_of(end.error_type, "KeyboardInterrupt SignalException");
}

bool has_timed_out(const ProcessEnd& end) {
    return says(end, "timeout|timed out");
}

bool lacked_host_memory(const ProcessEnd& end) {
    return is_one_of(end.error_type, "MemoryError _ArrayMemoryError std::bad_alloc") ||
           says(end, "defaultcpuallocator|cannot allocate memory");
}

bool speaks_of_gpu(const ProcessEnd& end) {
    return says(end, "cuda|nccl|cublas|cudnn|gpu|hip error|hiperror|hip out "
                     "of|hipblas|rocblas|miopen|rccl|hsa_status|xpu|ur_result|ze_result");
}

bool is_crash(int signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT || signal == SIGFPE || signal == SIGILL;
}

int signal_of(const ProcessEnd& end) {
    if (end.error_type == "SignalException") { // torchrun's: "Process 12 got signal: 15"
        return parse_number<int>(end.error_message.substr(end.error_message.rfind(' ') + 1)).value_or(SIGTERM);
    }
    return end.error_type == "KeyboardInterrupt" ? SIGINT : end.signal.value_or(0);
}

std::string error_line(const ProcessEnd& end) {
    constexpr std::size_t most_lines = 2;
    constexpr std::size_t longest = 300;
    std::vector<std::string_view> lines = transformed(split(end.error_message, '\n'), trim);
    std::erase_if(lines, [](std::string_view line) { return line.find_first_not_of("=-") == std::string_view::npos; });
    lines.resize(std::min(lines.size(), most_lines));
    std::string line = end.error_type + (end.error_type.empty() || lines.empty() ? "" : ": ") + join(lines, " ");
    if (failed_allocation(end).value_or(FailedAllocation()).free_bytes.known()) { // Its figures are told apart.
        line.resize(std::min(line.size(), line.find(". ")));
    }
    line.erase(line.find_last_not_of('.') + 1);
    return line.size() > longest ? line.substr(0, std::min(line.rfind(' ', longest), longest)) + " (and more)" : line;
}

std::optional<FailedAllocation> failed_allocation(const ProcessEnd& end) {
    if (!says(end, "cuda out of memory|cuda error: out of memory|cuda_error_out_of_memory|cudaerrormemoryallocation|"
                   "cuda failure 2 'out of memory'|status_alloc_failed|out of memory allocating|"
                   "resource_exhausted: out of memory|resource_exhausted: failed to allocate|"
                   "oom when allocating tensor|outofmemoryerror|hip out of memory|hip error: out of "
                   "memory|hiperroroutofmemory|"
                   "xpu out of memory|error_out_of_device_memory") ||
        says(end, "device:cpu|by allocator cpu|java.lang")) {
        return std::nullopt;
    }
    // PyTorch's phrases from 2.1 on, its earlier ones, CuPy's, and JAX's.
    const std::string_view text = end.error_message;
    FailedAllocation failed{
        .asked_bytes = size_in(text, "ried to allocate #|memory allocating #|trying to allocate #|request for #"),
        .free_bytes = size_in(text, "# is free|# free"),
        .total_bytes = size_in(text, "total capacity of #|total capacty of #|# total capacity"),
        .process_bytes = size_in(text, "this process has #"),
        .tensor_bytes = size_in(text, "# is allocated by PyTorch|# already allocated|allocated so far: #"),
        .cache_bytes = size_in(text, "# is reserved by PyTorch but|# cached"),
        .limit_bytes = size_in(text, "# allowed|limit set to: #")};
    if (const Reading reserved = size_in(text, "# reserved in total"); reserved.known()) {
        failed.cache_bytes = std::max(reserved.value() - failed.tensor_bytes.value_or(0), 0.0);
    }
    failed.asked_bytes = failed.asked_bytes.known() ? failed.asked_bytes : size_of_shape(text);
    return failed;
}

} // namespace gpuscope::deaths
