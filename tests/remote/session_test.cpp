#include "remote/session.hpp"

#include "base/text.hpp"
#include "present/json/json.hpp"
#include "remote/description.hpp"
#include "remote/ssh.hpp"
#include "remote/stream.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using testing::HasSubstr;

class RemoteSession : public testing::Test {
protected:
    Result<bool> hear(std::string_view text) { return session.take(text, time, host); }
    [[nodiscard]] const GpuSample& gpu(std::size_t place = 0) const { return host.sample.gpus.at(place); }

    remote::Session session{1s};
    remote::StreamWriter writer;
    RemoteHost host{.name = "node1"};
    Instant time = start;
};

Sample busy_sample() {
    Sample sample = make_sample(2);
    sample.hostname = "node1";
    sample.gpus[0].processes = {make_process(7, "python", 2, {{3, "bash"}})};
    add_slices(sample.gpus[1], 2);
    sample.events = {{.time = sample.time - 5s, .gpu_index = 1, .xid = 79}};
    return sample;
}

TEST_F(RemoteSession, ASampleArrivesAsItWasSentInWhateverPieces) {
    Sample sample = busy_sample();
    host.sample.anchor = sample.anchor;
    time = sample.time;
    for (const char c : "Welcome!\n" + remote::StreamWriter::opening() + writer.text_of(sample)) {
        ASSERT_TRUE(hear({&c, 1}));
    }
    EXPECT_EQ(snapshot_json(host.sample, {}), snapshot_json(sample, {}));
    EXPECT_EQ(host.sample.events, sample.events);

    sample.gpus[0].readings["utilization_percent"] = 55;
    sample.gpus[0].readings["power_watts"] = Reason::failed;
    const std::string changes = writer.text_of(sample);
    EXPECT_FALSE(contains(changes, "machine"));
    EXPECT_EQ(hear(changes), true);
    EXPECT_EQ(snapshot_json(host.sample, {}), snapshot_json(sample, {}));

    sample.gpus[0].processes.clear();
    EXPECT_EQ(hear(writer.text_of(sample)), true);
    EXPECT_EQ(snapshot_json(host.sample, {}), snapshot_json(sample, {}));
}

TEST_F(RemoteSession, TheHostsClockDoesNotMatter) {
    Sample sample = busy_sample();
    sample.gpus[0].read_at = sample.time - 2s;
    time = sample.time + 900h;
    ASSERT_EQ(hear(remote::StreamWriter::opening() + writer.text_of(sample)), true);
    EXPECT_EQ(host.sample.events.at(0).time, time - 5s);
    const Instant read_at = time - 2s;
    EXPECT_EQ(gpu().read_at, read_at);
    sample.time += 1s;
    time += 1300ms;
    ASSERT_EQ(hear(writer.text_of(sample)), true);
    EXPECT_EQ(gpu().read_at, read_at) << "An old reading must not count as a new one.";
}

TEST_F(RemoteSession, ALaterReleaseMayAddMetricsKeysAndLines) {
    ASSERT_EQ(hear("gpuscope-stream 1\ngpu-metrics novelty,power_watts,fan_percent,utilization_percent\nnews 1\n"
                   R"(machine {"gpus":[{"index":3,"novelty":[1]}]})"
                   "\nreadings ,0,17,250,new_reason,101,\n"),
              true);
    EXPECT_EQ(gpu().device.index, 3);
    EXPECT_EQ(gpu().readings["power_watts"], 250.0);
    EXPECT_EQ(gpu().readings["fan_percent"], Reason::unsupported);
    EXPECT_EQ(gpu().readings["utilization_percent"], Reason::implausible);
    EXPECT_FALSE(gpu().readings["temperature_celsius"].known());
}

// Hosts keep old releases. If this fails, a member that travels under its own name has been renamed.
TEST(RemoteFormat, EveryKeyOfFormatOneIsStillRead) {
    const std::string stream = read_file(SOURCE_FOLDER "/tests/fuzz/seeds/remote/format-1").value();
    const std::string_view line = value_of(stream, "machine ").value();
    Sample sample = remote::parse_description(line, start).value();
    sample.time = start;
    const Json written = Json::parse(remote::description_text(sample)).flatten();
    const Json stored = Json::parse(line).flatten();
    for (const auto& [key, value] : stored.items()) {
        EXPECT_EQ(written.value(key, Json()), value) << key;
    }
    EXPECT_GT(stored.size(), 100);
}

TEST(RemoteFormat, WhatBreaksARuleEndsTheConnection) {
    const std::string many = "[" + join(std::vector<std::string>(remote::most_processes + 1, "{}"), ",") + "]";
    for (const std::string& text : std::vector<std::string>{
             "readings ,\n", "machine {}\nreadings ,,\n", "machine {\"gpus\":[{}]}\nreadings ,\n", "machine [[[[\n",
             "machine {\"gpus\":[{\"index\":1},{\"index\":1}]}\n", "machine {\"gpus\":[{\"index\":-1}]}\n",
             "machine {\"gpus\":[{\"index\":64}]}\n", "machine {\"gpus\":[{\"status\":9}]}\n",
             "machine {\"gpus\":[{\"uuid\":\"a b\"}]}\n", "machine {\"cuda\":{\"refused\":true}}\n",
             R"(machine {"gpus":[{"processes":)" + many + "}]}\n"}) {
        RemoteHost host;
        const auto taken = remote::Session(1s).take("gpuscope-stream 1\n" + text, start, host);
        EXPECT_FALSE(taken) << text.substr(0, 80);
    }
    RemoteHost host;
    EXPECT_THAT(remote::Session(1s).take("gpuscope-stream 2\n", start, host).error().remedy, HasSubstr("Update"));
}

TEST_F(RemoteSession, AHostCannotInventGpusForEver) {
    Result<bool> taken = hear("gpuscope-stream 1\n");
    for (int i = 0; i < 300 && taken; ++i) {
        taken = hear(formatted("machine {{\"gpus\":[{{\"uuid\":\"GPU-{}\"}}]}}\nreadings ,,\n", i));
    }
    EXPECT_FALSE(taken);
}

TEST_F(RemoteSession, AHostWithTooManyProcessesSendsSomeAndSaysSo) {
    Sample sample = make_sample(1);
    sample.gpus[0].processes.assign(remote::most_processes + 5, make_process(7, "python", 0));
    ASSERT_EQ(hear(remote::StreamWriter::opening() + writer.text_of(sample)), true);
    EXPECT_EQ(gpu().processes.size(), remote::most_processes);
    EXPECT_NE(gpu().processes_unknown, Reason::none);
}

constexpr std::string_view smi_gpu =
    "gpu 0, 3, 0, 847, 80233, 81559, 40, 111.10, 1980, 0x0000000000000004, 700.00, [N/A], "
    "GPU-c327, 580.178.04, Disabled, Exclusive_Process, NVIDIA H100, PCIe\n";

TEST_F(RemoteSession, ReadsNvidiaSmiAndAsksForTheProcessesWhenMemoryChanges) {
    ASSERT_EQ(
        hear(formatted("gpuscope-nvidia-smi\n{}app GPU-c327, 637, 838, python\napp GPU-c327, 9, [N/A], [Not Found]\n"
                       "ps 637 1000 ada 7 /opt/bin/python train.py\nend\n",
                       smi_gpu)),
        true);
    EXPECT_EQ(gpu().device.name, "NVIDIA H100, PCIe");
    EXPECT_EQ(gpu().readings["memory_used_bytes"], 847 * mebibyte);
    EXPECT_EQ(gpu().readings["power_limit_watts"], 700.0);
    EXPECT_EQ(gpu().readings["clock_reasons_mask"], 4.0);
    EXPECT_FALSE(gpu().readings["ecc_uncorrected_errors"].known());
    EXPECT_EQ(gpu().properties->compute_mode, ComputeMode::exclusive_process);
    EXPECT_EQ(gpu().processes.at(0).identity->user, "ada");
    EXPECT_EQ(gpu().processes.at(0).identity->name, "python");
    EXPECT_EQ(gpu().processes.at(1).identity, nullptr);

    const auto load = [&](int used) {
        time += 10s;
        return hear(formatted("0, 99, 6, {}, 80233, 81559, 49, 395.92, 1980, 0x0000000000000000\n", used));
    };
    ASSERT_EQ(load(847), true);
    EXPECT_EQ(gpu().readings["utilization_percent"], 99.0);
    EXPECT_EQ(gpu().processes.at(0).readings["elapsed_seconds"], 17.0);
    EXPECT_GT(session.decoder()->next_request(), time);
    ASSERT_EQ(load(2000), true);
    EXPECT_LE(session.decoder()->next_request(), time);
}

TEST_F(RemoteSession, AJobOnAFreeGpuIsListedAtOnce) {
    ASSERT_EQ(hear(formatted("gpuscope-nvidia-smi\n{}app\nend\n", smi_gpu)), true);
    time += 1s;
    ASSERT_EQ(hear("0, 0, 0, 1500, 80233, 81559, 49, 95.92, 1980, 0x0000000000000000\n"), true);
    EXPECT_EQ(session.decoder()->next_request(), time);
}

TEST_F(RemoteSession, APasswordStaysHiddenWhereverALongCommandIsCut) {
    ASSERT_TRUE(hear("gpuscope-nvidia-smi\n"));
    for (std::size_t length = 940; length < 1000; ++length) {
        ASSERT_EQ(
            hear(formatted("{}app GPU-c327, 7, 8, python\nps 7 0 root 7 python {} pg://admin:hunter2hunter2@db\nend\n",
                           smi_gpu, std::string(length, 'x'))),
            true);
        EXPECT_FALSE(contains(gpu().processes.at(0).identity->command, "hunt")) << length;
    }
}

TEST(RemoteRefusal, OnlyALoginThatWasRefusedIsTriedRarely) {
    using Retry = remote::Refusal::Retry;
    const auto retry = [](const char* errors, const char* banner = "") {
        return remote::explain_refusal(errors, banner, "a").retry;
    };
    EXPECT_EQ(retry("me@a: Permission denied (publickey).\r\n"), Retry::rarely);
    EXPECT_EQ(retry("", "Access denied by pam_slurm_adopt: you have no active jobs on this node"), Retry::rarely);
    EXPECT_EQ(retry("System is booting up.\nConnection closed by 127.0.0.1 port 22\n"), Retry::soon);
    EXPECT_EQ(retry("kex_exchange_identification: read: Connection reset by peer\n"), Retry::at_once);
    EXPECT_EQ(retry("me@gate: Permission denied (publickey).\nkex_exchange_identification: Connection closed\n"),
              Retry::rarely);
}

TEST_F(RemoteSession, WhatNvidiaSmiCannotTellIsNotTakenForNothing) {
    ASSERT_EQ(hear(formatted("gpuscope-nvidia-smi\n{}app Unknown Error\nend\n", smi_gpu)), true);
    EXPECT_EQ(gpu().processes_unknown, Reason::failed);
    ASSERT_EQ(hear("0, [GPU requires reset], [N/A], 1, 1, 2, 40, [N/A], [N/A], [N/A]\n"), true);
    EXPECT_EQ(gpu().status, GpuStatus::lost);
    ASSERT_EQ(
        hear("gpu Failed to initialize NVML: Driver/library version mismatch\ngpu NVML library version: 1\nend\n"),
        true);
    EXPECT_TRUE(host.sample.gpus.empty());
    EXPECT_THAT(host.sample.failure->cause, HasSubstr("version mismatch"));
}

} // namespace
} // namespace gpuscope::test
