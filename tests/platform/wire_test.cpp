#include "gpu/protocol.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

std::string encoded_report() {
    gpu::ReadResult report{.driver_index = 3,
                           .processes = {make_process(7, "x", 2)},
                           .slices = {{.uuid = "MIG-1"}},
                           .errors = {{.code = 31}, {.code = 62, .gpu_instance = 5}},
                           .properties = Properties{.vbios = "96", .nvlinks = {{"0000:01:00.0", true}}}};
    report.readings["power_watts"] = 123.5;
    return encode<gpu::HelperMessage>(report);
}

TEST(Wire, AMessageComesBackWhole) {
    const auto report = std::get<gpu::ReadResult>(decode<gpu::HelperMessage>(encoded_report()).value());
    EXPECT_EQ(report.driver_index, 3);
    EXPECT_EQ(report.readings["power_watts"], Reading(123.5));
    EXPECT_EQ(report.processes.at(0).readings["memory_bytes"], Reading(2 * gibibyte));
    EXPECT_EQ(report.slices.at(0).uuid, "MIG-1");
    EXPECT_THAT(report.errors, ElementsAre(testing::FieldsAre(31, std::nullopt), testing::FieldsAre(62, 5)));
    EXPECT_TRUE(report.properties.value().nvlinks.at(0).to_switch);
}

TEST(Wire, ACutOrLengthenedMessageIsRefused) {
    const std::string bytes = encoded_report();
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        EXPECT_FALSE(decode<gpu::HelperMessage>(bytes.substr(0, size))) << size;
    }
    EXPECT_FALSE(decode<gpu::HelperMessage>(bytes + "x"));
    EXPECT_FALSE(decode<gpu::HelperMessage>("\x09"));
}

} // namespace
} // namespace gpuscope::test
