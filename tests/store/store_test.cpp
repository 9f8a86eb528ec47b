#include <filesystem>

#include "base/text.hpp"
#include "base/units.hpp"
#include "diagnosis/report.hpp"
#include "store/copy.hpp"
#include "store/encoder.hpp"
#include "store/facts.hpp"
#include "store/gpu_state.hpp"
#include "store/reader.hpp"
#include "support/recordings.hpp"

namespace gpuscope::test {
namespace {

namespace fs = std::filesystem;
using store::Database;

class Store : public Stored {
protected:
    void add_ticks(int count) {
        for (int i = 1; i <= count; ++i) {
            tick(i * 1s).gpus[0].readings["power_watts"] = i % 700;
        }
    }
    [[nodiscard]] std::string refusal() const {
        const auto opened = store::open_recording(file);
        return opened ? "it opened" : opened.error().message();
    }
    void execute(const std::string& sql) const { Database(file, Database::Access::write, 0s).execute(sql); }
};

TEST_F(Store, KeepsNamesThatComeLateButNotThoseOfOutsiders) {
    Process process = make_process(7, "python", 2);
    first.gpus[0].processes = {process};
    tick(1s);
    ProcessIdentity named = *process.identity;
    named.container_name = "notebook";
    named.pod = "jupyter-alice";
    named.pod_namespace = "hub";
    named.jupyterhub_user = "alice";
    process.identity = std::make_shared<const ProcessIdentity>(named);
    tick(2s).gpus[0].processes = {process};
    const auto names = [](const ProcessIdentity& who) {
        return join({who.container_name, who.pod, who.pod_namespace, who.jupyterhub_user}, ",");
    };
    const auto back = samples_of(*stored()).back().gpus[0].processes.at(0).identity;
    EXPECT_EQ(names(*back), "notebook,jupyter-alice,hub,alice");
    EXPECT_EQ(names(*back->as_outsider()), ",,,");
}

TEST_F(Store, GivesBackWhatItGot) {
    info.subject = Subject::command;
    info.environment = {{"CUDA_VISIBLE_DEVICES", ""}};
    info.exit_code = 0;
    info.notes = {"One.", "Two."};
    GpuSample& gpu = first.gpus[0];
    gpu.readings["memory_used_bytes"] = 8e9 + 1;
    gpu.readings["power_watts"] = 312.25;
    gpu.readings["sm_active_percent"] = 0.76;
    gpu.readings["temperature_celsius"] = -5;
    gpu.readings["fan_percent"] = Reason::unsupported;
    gpu.processes = {make_process(7, "python", 2), {.pid = 8, .graphics = true, .owner = Owner::stranger}};
    gpu.used_by_job = true;
    add_slices(gpu, 2);
    gpu.slices[0].sm_active_percent = 41.5;
    gpu.slices[1].sm_active_percent = Reason::not_recorded;
    first.events = {{start + 1s, 0, EventKind::xid, 31}, {start + 1s, 0, EventKind::xid, 31}};
    Sample& sample = tick(1s);
    sample.job = {.read_at = sample.time,
                  .processes_read_at = sample.time,
                  .processes = {{gpu.processes[0].identity, {}, {{9, "worker"}}}}};
    sample.job.readings["cpu_percent"] = 250.5;
    tick(2s).gpus[0].readings["power_watts"] = Reason::failed;
    const auto recording = stored();
    const std::vector<Sample> read = samples_of(*recording);

    EXPECT_EQ(store::facts_of(recording->info()), store::facts_of(info));
    ASSERT_EQ(read.size(), 2);
    for (std::size_t i = 0; i < read.size(); ++i) {
        EXPECT_THAT(read[i].gpus[0].readings.items(), testing::ElementsAreArray(samples[i].gpus[0].readings.items()));
        EXPECT_EQ(read[i].anchor.to_unix(read[i].time), info.start.to_unix(samples[i].time));
    }
    const GpuSample& back = read[1].gpus[0];
    EXPECT_EQ(back.device, gpu.device);
    EXPECT_TRUE(back.slices == gpu.slices && back.used_by_job);
    EXPECT_EQ(back.properties->max_pcie_width_lanes, 16);
    ASSERT_EQ(back.processes.size(), 2);
    EXPECT_EQ(back.processes[0].identity->user, "user");
    EXPECT_EQ(back.processes[0].readings["memory_bytes"], 2 * gibibyte);
    EXPECT_TRUE(!back.processes[1].identity && back.processes[1].owner == Owner::stranger &&
                back.processes[1].type() == "G");
    EXPECT_EQ(read[1].job.read_at, read[0].time);
    EXPECT_EQ(read[1].job.readings["cpu_percent"], 250.5);
    EXPECT_EQ(read[1].job.processes.at(0).threads.at(0).name, "worker");
    EXPECT_EQ(recording->events().size(), 2);
}

TEST_F(Store, AJumpFindsTheStateOfItsMoment) {
    first = make_sample(2);
    first.anchor = info.start;
    for (int i = 1; i <= 3000; ++i) {
        tick(i * 1s).gpus[1].status = i >= 1000 && i < 2500 ? GpuStatus::lost : GpuStatus::ok;
    }
    const auto recording = stored();
    for (const int second : {2499, 10, 2500, 1000, 999}) {
        const Instant time = recording->info().start.instant + (second * 1s);
        const std::vector<Sample> read = samples_of(*recording, time, time);
        ASSERT_EQ(read.size(), 1);
        EXPECT_EQ(read[0].gpus[0].status, GpuStatus::ok);
        EXPECT_EQ(read[0].gpus[1].status, samples[static_cast<std::size_t>(second - 1)].gpus[1].status) << second;
    }
    EXPECT_EQ(samples_of(*recording).size(), 3000);
}

TEST_F(Store, ItsViewsGiveRealUnits) {
    first.gpus[0].readings["fan_percent"] = Reason::unsupported;
    GpuReadings& readings = tick(1500ms).gpus[0].readings;
    readings["power_watts"] = 300.12;
    readings["memory_used_bytes"] = 3 * gibibyte;
    write();
    const Database database(file, Database::Access::write, 0s);
    EXPECT_EQ(
        database.integer(
            "SELECT count(*) FROM gpu_readings JOIN gpus USING (gpu) WHERE seconds = 1.5 AND power_watts = 300.12 "
            "AND memory_used_bytes = 3221225472 AND fan_percent IS NULL AND name = 'NVIDIA H100'"),
        1);
}

TEST_F(Store, AReaderFollowsAGrowingFileAndARefusedCommitCanBeRepeated) {
    info.complete = false;
    store::Encoder encoder(start);
    auto writer = store::Writer::create(file, IfExists::refuse, encoder.take(info)).value();
    ASSERT_TRUE(writer.publish());
    const auto recording = store::open_recording(file).value();
    EXPECT_THAT(samples_of(*recording), IsEmpty());
    for (int i = 1; i <= 2; ++i) {
        encoder.add(tick(i * 1s));
        const std::array batch{encoder.take(info)};
        {
            const Database reader(file, Database::Access::read, 0s);
            reader.execute("BEGIN; SELECT count(*) FROM facts");
            EXPECT_TRUE(writer.commit(batch).value().by_reader);
            EXPECT_FALSE(recording->refresh().value());
        }
        EXPECT_FALSE(writer.commit(batch));
        const Instant from = recording->info().end + 1us;
        EXPECT_TRUE(recording->refresh().value());
        EXPECT_EQ(samples_of(*recording, from).size(), 1);
    }
}

TEST_F(Store, ASampleAtTheEarliestTimeLeftEndsTheRecordingThere) {
    store::Encoder encoder(start);
    EXPECT_EQ(encoder.earliest_sample_time(), start);
    encoder.add(tick(1s + 400us));
    info.end = encoder.earliest_sample_time();
    encoder.add(tick(info.end - start));
    ASSERT_TRUE(store::Writer::create(file, IfExists::refuse, encoder.take(info)).value().publish());
    const auto recording = store::open_recording(file).value();
    EXPECT_EQ(recording->info().end - recording->info().start.instant, 1001ms);
    EXPECT_EQ(samples_of(*recording).at(1).time, recording->info().end);
}

TEST_F(Store, AProcessGainsFrameworksFromBothItsDescriptionsAlsoForAReaderThatFollows) {
    const auto knowing = [](Frameworks frameworks, const std::string& command) {
        return std::make_shared<const ProcessIdentity>(
            ProcessIdentity{.key = {7, 1}, .command = command, .frameworks = frameworks});
    };
    info.complete = false;
    store::Encoder encoder(start);
    auto writer = store::Writer::create(file, IfExists::refuse, encoder.take(info)).value();
    ASSERT_TRUE(writer.publish());
    const auto recording = store::open_recording(file).value();
    const auto read_after = [&](const Sample& sample) {
        encoder.add(sample);
        EXPECT_FALSE(writer.commit(std::array{encoder.take(info)}));
        const Instant from = recording->info().end + 1us;
        EXPECT_TRUE(recording->refresh().value());
        return *samples_of(*recording, from).at(0).gpus[0].processes.at(0).identity;
    };
    first.gpus[0].processes = {{.pid = 7, .identity = knowing(Framework::pytorch, "train")}};
    EXPECT_EQ(read_after(tick(1s)).frameworks.text(), "pytorch");
    Sample& sample = tick(2s);
    sample.job = {.processes_read_at = sample.time, .processes = {{knowing(Framework::cuda, "")}}};
    EXPECT_EQ(read_after(sample).frameworks.text(), "pytorch cuda");
    EXPECT_EQ(read_after(tick(3s)).command, "train");

    const std::string copy = sandbox.path("/copy.gpuscope");
    ASSERT_TRUE(store::write_recording(copy, IfExists::refuse, store::salvaged(file)).value().publish());
    EXPECT_EQ(
        samples_of(*store::open_recording(copy).value()).at(0).gpus[0].processes.at(0).identity->frameworks.text(),
        "pytorch cuda");
}

TEST_F(Store, AFileWithoutFrameworksOpensWhole) {
    first.gpus[0].processes = {make_process(7, "python", 2)};
    tick(1s);
    write();
    execute("ALTER TABLE processes DROP COLUMN frameworks");
    const auto identity = samples_of(*store::open_recording(file).value()).at(0).gpus[0].processes.at(0).identity;
    EXPECT_EQ(identity->name, "python");
    EXPECT_TRUE(identity->frameworks.empty());
}

TEST_F(Store, AFileCutOffInsideACommitOpensWithoutBeingWrittenTo) {
    add_ticks(3000);
    write();
    const std::string cut = sandbox.path("/cut.gpuscope");
    const Database database(file, Database::Access::write, 0s);
    database.execute("PRAGMA synchronous = OFF; PRAGMA cache_size = 1; BEGIN; DELETE FROM packed_gpus WHERE key % 512 "
                     "= 0 OR key > 256000");
    fs::copy_file(file, cut);
    fs::copy_file(file + "-journal", cut + "-journal");
    const auto before = read_file(cut, SIZE_MAX);
    EXPECT_THROW(Database(cut, Database::Access::read, 0s).execute("SELECT * FROM facts"), store::DatabaseError);
    EXPECT_EQ(samples_of(*store::open_recording(cut).value()).size(), 3000);
    EXPECT_TRUE(read_file(cut, SIZE_MAX) == before && exists(cut + "-journal"));
}

TEST_F(Store, NamesWhatIsWrongWithAFile) {
    EXPECT_THAT(refusal(), HasSubstr("No such file"));
    add_ticks(3000);
    write();
    const std::string whole = read_file(file, SIZE_MAX).value();
    for (const std::size_t size :
         {std::size_t{5}, std::size_t{60}, std::size_t{5000}, whole.size() / 2, whole.size() - 1}) {
        sandbox.write("/test.gpuscope", whole.substr(0, size));
        EXPECT_THAT(refusal(), HasSubstr("truncated")) << size;
    }
    sandbox.write("/test.gpuscope", "Dear diary, today the GPU was slow.");
    EXPECT_THAT(refusal(), HasSubstr("not a gpuscope recording"));
    sandbox.write("/test.gpuscope", whole);
    execute("PRAGMA user_version = 99");
    EXPECT_THAT(refusal(), AllOf(HasSubstr("version 99"), HasSubstr("Upgrade")));
    execute("PRAGMA application_id = 0");
    EXPECT_THAT(refusal(), HasSubstr("an SQLite database, but not"));
}

TEST_F(Store, TheStartOfATruncatedFileCanBeSaved) {
    add_ticks(6000);
    write();
    fs::resize_file(file, fs::file_size(file) * 3 / 4);
    const auto path = store::write_recording(file, IfExists::next_free, store::salvaged(file)).value().publish();
    const auto saved = store::open_recording(path.value()).value();
    const std::vector<Sample> read = samples_of(*saved);
    ASSERT_THAT(read.size(), AllOf(testing::Gt(3000), testing::Lt(6000)));
    EXPECT_EQ(read[1000].gpus[0].readings["power_watts"], 301);
    EXPECT_FALSE(saved->info().complete);
    EXPECT_THAT(saved->info().notes, ElementsAre(HasSubstr("damaged")));
}

/// A crash of the machine during a sync leaves the file with new pages up to some place, and old ones after it.
TEST_F(Store, AllBeforeAHalfDoneSyncCanBeSaved) {
    constexpr std::size_t synced = 900;
    add_ticks(1500);
    store::Encoder encoder(start);
    const auto take = [&](std::span<const Sample> part) {
        for (const Sample& sample : part) {
            encoder.add(sample);
            info.end = sample.time;
        }
        return encoder.take(info);
    };
    auto writer = store::Writer::create(file, IfExists::refuse, take(std::span(samples).first(synced))).value();
    ASSERT_TRUE(writer.publish());
    const std::string before = read_file(file, SIZE_MAX).value();
    ASSERT_FALSE(writer.commit(std::array{take(std::span(samples).subspan(synced))}));
    const std::string after = read_file(file, SIZE_MAX).value();
    constexpr std::size_t page_bytes = 4096;
    for (std::size_t written = page_bytes; written < after.size(); written += page_bytes) {
        sandbox.write("/torn.gpuscope", after.substr(0, written) + before.substr(std::min(written, before.size())));
        const std::string copy = sandbox.path("/saved.gpuscope");
        ASSERT_TRUE(store::write_recording(copy, IfExists::replace, store::salvaged(sandbox.path("/torn.gpuscope")))
                        .value()
                        .publish());
        EXPECT_GE(samples_of(*store::open_recording(copy).value()).size(), synced) << written;
    }
}

TEST_F(Store, ATracedSumNamesItsStepsAsTheStepsThemselvesAreNamed) {
    tick(1s);
    add_step("low_pass=4000", 0s, 1s);
    add_step("password=hush", 0s, 1s);
    const auto read_trace = [&](const TraceVisitor& visit) -> Result<void> {
        visit({.from = start, .to = start + 1s, .steps = {"low_pass=4000", "password=hush"}, .totals = {.count = 1}});
        return {};
    };
    const auto source = [&](const Recording::Visitor& visit) {
        visit(samples.front());
        return store::Remainder{info, steps, read_trace};
    };
    ASSERT_TRUE(store::write_recording(file, IfExists::refuse, source).value().publish());
    const auto recording = store::open_recording(file).value();
    std::vector<std::string> names;
    ASSERT_TRUE(recording->read_trace([&](const TraceSum& sum) { names = sum.steps; }));
    EXPECT_THAT(names, ElementsAre("low_pass=4000", "password=***"));
    EXPECT_EQ(names, recording->steps().names);
}

TEST_F(Store, AFileOfEachFormatVersionOpensWhole) {
    for (int version = 1; version <= store::format_version; ++version) {
        ASSERT_TRUE(store::open_recording(formatted(SOURCE_FOLDER "/tests/data/recordings/v{}.gpuscope", version)));
    }
    const Report report =
        make_report(*store::open_recording(SOURCE_FOLDER "/tests/data/recordings/v1.gpuscope").value()).value();
    EXPECT_EQ(report.info.command, "python analysis.py");
    EXPECT_EQ(report.info.exit_code, 0);
    EXPECT_EQ(report.gpus.at(0).device.name, "NVIDIA H200");
    EXPECT_NEAR(report.usage.energy_joules.value(), 8967, 45); // The card's counter, read by another program.
    ASSERT_EQ(report.steps.size(), 6);
    EXPECT_EQ(report.steps[5].count, 4);
    EXPECT_NEAR(report.steps[1].usage.gpus[0].metrics["memory_used_bytes"].max.value() / gibibyte, 24.5, 0.05);
    EXPECT_NEAR(report.usage.job["cpu_percent"].mean.value(), 105, 0.5);
    EXPECT_TRUE(report.usage.host["cpu_percent"].mean.known());
    EXPECT_NEAR(report.processes.at(0).threads.at(0).cpu_seconds, 27, 0.05);
}

TEST_F(Store, WhatALaterReleaseAddsAndWhatIsNonsenseDoNoHarm) {
    first.gpus[0].processes = {make_process(7, "python", 2)};
    add_ticks(3);
    add_step("a", 0s, 1s);
    write();
    execute(
        R"(CREATE TABLE more (x); ALTER TABLE packed_gpus ADD COLUMN novel; INSERT INTO factors VALUES ('packed_gpus', 'novel', 1);
               UPDATE packed_gpus SET utilization_percent = 1e300; UPDATE packed_gpu_processes SET gpu = 1e18, owner = -4;
               UPDATE gpu_states SET state = '{"status": 5, "slices": [3], "unknown": {"fan_percent": "none"}}';
               UPDATE gpus SET properties = '[[['; UPDATE steps SET start_seconds = 1e300, depth = -9)");
    const Report report = make_report(*store::open_recording(file).value()).value();
    EXPECT_EQ(report.usage.gpus.at(0).metrics["power_watts"].max, 3);
    EXPECT_FALSE(report.usage.gpus.at(0).metrics["utilization_percent"].max.known());
}

TEST_F(Store, KeepsEachSlicesActivityAndTheSliceOfAnXid) {
    add_slices(first.gpus[0], 2);
    first.events = {{start + 1s, 0, EventKind::xid, 31, 8}};
    for (int second = 1; second <= 3; ++second) {
        tick(second * 1s).gpus[0].slices[1].sm_active_percent = 10.5 * second;
    }
    const auto recording = stored();
    std::vector<Reading> activity;
    ASSERT_TRUE(recording->read(Instant(), never, [&](const Sample& sample) {
        EXPECT_FALSE(sample.gpus[0].slices.at(0).sm_active_percent.known());
        activity.push_back(sample.gpus[0].slices.at(1).sm_active_percent);
    }));
    EXPECT_THAT(activity, ElementsAre(10.5, 21, 31.5));
    EXPECT_EQ(recording->events().at(0).gpu_instance, 8);
    EXPECT_EQ(Database(file, Database::Access::read, 0s).integer("SELECT count(*) FROM gpu_states"), 1);
}

// They come from the names of C++ members, and recordings that exist have these.
TEST(StoredProperties, KeepTheirKeys) {
    const std::string json = store::properties_json({.nvlinks = {NvLink()}, .pcie_peers = {PciePeer()}});
    for (const std::string_view key :
         split("minor_number capability_major capability_minor driver_model vbios compute_mode persistence "
               "max_sm_clock_mhz max_memory_clock_mhz slowdown_celsius max_pcie_generation max_pcie_width_lanes "
               "ecc_enabled rows_remapped rows_remapped_uncorrectable repair_pending remapping_failed mig_pending "
               "local_cpus numa_node nvlinks remote_pci_address to_switch pcie_peers pci_address path",
               ' ')) {
        EXPECT_THAT(json, HasSubstr(formatted("\"{}\":", key)));
    }
}

} // namespace
} // namespace gpuscope::test
