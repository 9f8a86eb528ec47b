#include "knowledge/kernels.hpp"

#include "base/text.hpp"

namespace gpuscope::knowledge {

KernelKind kind_of_kernel(std::string_view name) {
    return {.group = contains(name, "gemm") ? KernelGroup::matmul : KernelGroup::other};
}

} // namespace gpuscope::knowledge
