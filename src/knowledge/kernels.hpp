#pragma once

// What a kernel does, as far as its name tells. All that is known of names is in kernel_tables.hpp.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpuscope::knowledge {

enum class KernelGroup : std::uint8_t {
    matmul, ///< also a matrix times a vector
    convolution,
    attention,
    elementwise, ///< also copies, casts, fills and concatenation
    reduction,   ///< also softmax, normalisation, pooling and scans
    indexing,    ///< gathers, scatters and embeddings
    sort,
    fft,
    optimizer,
    layout, ///< converts between memory layouts, such as NCHW and NHWC
    collective,
    other, ///< mostly the user's own
};

/// Their names in JSON, and in the table of causes.
inline constexpr auto kernel_group_ids =
    std::to_array<std::string_view>({"matmul", "convolution", "attention", "elementwise", "reduction", "indexing",
                                     "sort", "fft", "optimizer", "layout", "collective", "other"});

/// Of the numbers that it multiplies or works on.
enum class Numbers : std::uint8_t { unknown, fp64, fp32, tf32, fp16, bf16, fp8, integer };

inline constexpr auto numbers_ids =
    std::to_array<std::string_view>({"", "fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "integer"});

enum class TensorCores : std::uint8_t { unknown, unused, used };

struct KernelKind {
    KernelGroup group = KernelGroup::other;
    Numbers precision = Numbers::unknown;
    TensorCores tensor_cores = TensorCores::unknown;
    int alignment = 0; ///< in elements, of a matrix product or convolution; 0 if its name does not say
    /// It is a library's slower stand-in for matrices whose rows do not start at multiples of 16 bytes.
    bool is_unaligned = false;
};

/// `name` is demangled, and untrusted.
KernelKind kind_of_kernel(std::string_view name);
/// "matrix product (bf16, tensor cores, unaligned)". An unknown kernel keeps its name, without namespaces and
/// parameters.
std::string readable_name(std::string_view name);
/// For the rows of one table. Different kernels that would read alike get the words in which their names differ.
std::vector<std::string> readable_names(const std::vector<std::string_view>& names);

} // namespace gpuscope::knowledge
