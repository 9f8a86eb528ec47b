#include "knowledge/kernels.hpp"

#include <set>

#include "base/text.hpp"
#include "platform/file.hpp"

#include <gmock/gmock.h>

namespace gpuscope::knowledge {
namespace {

using testing::ElementsAre;

TEST(KernelNames, RealNamesHaveTheirKindAndReadableName) {
    const std::string table = read_value(SOURCE_FOLDER "/tests/data/kernels.tsv");
    std::set<std::string_view> names;
    for (const std::string_view line : split(table, '\n')) {
        const std::vector<std::string_view> cells = split(line, '\t');
        if (cells.size() != 4) {
            EXPECT_TRUE(line.empty() || line.starts_with('#')) << line;
            continue;
        }
        const KernelKind kind = kind_of_kernel(cells[3]);
        EXPECT_EQ(kernel_group_ids.at(static_cast<std::size_t>(kind.group)), cells[0]) << line;
        EXPECT_EQ(std::to_string(kind.alignment), cells[1]) << line;
        EXPECT_EQ(readable_name(cells[3]), cells[2]) << line; // It has the precision and the tensor cores.
        names.insert(cells[3]);
    }
    EXPECT_GT(names.size(), 100U);
    const std::vector<std::string> labels = readable_names({names.begin(), names.end()});
    EXPECT_EQ(std::set(labels.begin(), labels.end()).size(), names.size());
}

TEST(KernelNames, KernelsThatReadAlikeShowWhereTheyDiffer) {
    EXPECT_THAT(readable_names({"ampere_sgemm_128x64_nn", "ampere_sgemm_128x64_tn", "blur(float*)", "blur(float*)"}),
                ElementsAre("matrix product (fp32, no tensor cores) [nn]",
                            "matrix product (fp32, no tensor cores) [tn]", "blur", "blur"));
    EXPECT_THAT(readable_names({"a::step(int)", "b::step(int)", "f(int*)", "f(int&)"}),
                ElementsAre("step [a]", "step [b]", "f", "f #2"));
}

TEST(KernelNames, ANameThatIsCutAnywhereStillHasAName) {
    for (const std::string_view whole :
         {"void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_64x64_nn_align99999999999>(x::Params)",
          "void at::native::(anonymous namespace)::reduce_kernel<at::native::MeanOps<float> >(int)", "(<>)::>><<(("}) {
        for (std::size_t size = 1; size <= whole.size(); ++size) {
            EXPECT_NE(readable_name(whole.substr(0, size)), "") << whole.substr(0, size);
            EXPECT_NE(readable_name(whole.substr(size - 1)), "") << whole.substr(size - 1);
        }
    }
}

} // namespace
} // namespace gpuscope::knowledge
