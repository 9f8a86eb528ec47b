// The diagnosis and its words on AMD's and Intel's GPUs, on integrated graphics and on a Jetson.

#include <regex>

#include "diagnosis/deaths/errors.hpp"
#include "knowledge/rule.hpp"
#include "platform/file.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/remedies.hpp"
#include "present/wording/template.hpp"
#include "support/traced.hpp"

namespace gpuscope::test::other_vendors {
namespace {

using namespace testing;

constexpr std::array others{Vendor::amd, Vendor::intel};

/// RCCL reads NCCL_DEBUG.
std::string word_of_nvidias(const std::string& text) {
    static const std::regex words(
        "cuda|CUDA|nvidia|NVIDIA|Nsight|nsys|\\bncu\\b|NCCL(?!_DEBUG)|MPS|MIG|GPM|cudnn|cublas|"
        "\\bcu[A-Z]|TF32|NVLink|NVTX|\\bSMs?\\b|tensor core|--trace|--blocking-sync");
    std::smatch found;
    return std::regex_search(text, found, words) ? found.str() : "";
}

/// A template with all the parts that this vendor can get. Only NVIDIA has MIG.
std::string in_full(std::string_view pattern, Vendor vendor) {
    std::string kept;
    while (!pattern.empty()) {
        kept += take_until(pattern, '{');
        if (const std::string_view field = take_until(pattern, '}');
            field.size() > 1 && (parse_vendor(field.substr(1)) || is_one_of(field, "?mig ?slice"))) {
            kept += formatted("{{{}}}", field);
        }
    }
    return wording::fill(kept, {}, vendor);
}

/// The string literals of a source file that have several words. Adjacent ones are joined.
std::vector<std::string> sentences_in(const std::string& file) {
    const std::string source = read_file(SOURCE_FOLDER "/src/present/wording/" + file).value();
    std::vector<std::string> found;
    bool continues = false;
    for (std::size_t at = 0; at < source.size(); ++at) {
        if (source.compare(at, 2, "//") == 0) {
            at = source.find('\n', at);
        } else if (source[at] == '"') {
            std::string& text = std::exchange(continues, true) ? found.back() : found.emplace_back();
            while (source.at(++at) != '"') {
                text += source[source[at] == '\\' ? ++at : at];
            }
        } else {
            continues = continues && (source[at] == ' ' || source[at] == '\n');
        }
    }
    std::erase_if(found, [](const std::string& text) { return !contains(text, " "); });
    return found;
}

TEST(VendorWords, NoSentenceNamesWhatOnlyNvidiaHas) {
    std::vector<std::string> sentences;
    for (const char* file : {"verdicts.cpp", "findings.cpp", "remedies.cpp", "hang_words.cpp", "line_words.cpp"}) {
        std::ranges::copy(sentences_in(file), std::back_inserter(sentences));
    }
    for (const wording::Wording& row : wording::finding_wordings()) { // Some have their advice from src/health.
        sentences.emplace_back(row.advice);
    }
    const auto naming_nvidia = [&](Vendor vendor) {
        std::vector<std::string> texts = sentences;
        for (const knowledge::Rule& rule : knowledge::rules()) {
            std::string_view when = rule.costs.when;
            if (const std::string_view first = take_word(when);
                !first.starts_with("nvidia") || contains(first, about(vendor).id)) {
                texts.push_back(formatted("{} {} {}", rule.title, rule.evidence, rule.fix));
            }
        }
        std::erase_if(texts, [&](const std::string& text) { return word_of_nvidias(in_full(text, vendor)).empty(); });
        return texts;
    };
    EXPECT_THAT(naming_nvidia(Vendor::nvidia), SizeIs(Gt(40)));
    EXPECT_THAT(naming_nvidia(Vendor::amd), IsEmpty());
    EXPECT_THAT(naming_nvidia(Vendor::intel), IsEmpty());
}

TEST(VendorWords, EveryRemedyHasAdviceForEveryVendor) {
    for (const Vendor vendor : others) {
        for (int remedy = 0; remedy <= static_cast<int>(Remedy::one_process); ++remedy) {
            for (const std::string_view id : framework_ids) {
                EXPECT_THAT(wording::remedy_text(static_cast<Remedy>(remedy), Frameworks::parse(id), false, vendor),
                            EndsWith("."));
            }
        }
    }
    EXPECT_THAT(wording::remedy_text(Remedy::pin_uploads, Framework::rocm, false, Vendor::amd),
                AllOf(HasSubstr("`hipHostMalloc`"), HasSubstr("`hipHostFree`")));
    EXPECT_THAT(wording::remedy_text(Remedy::own_gpu, {}, false, Vendor::intel), HasSubstr("ZE_AFFINITY_MASK"));
}

TEST(VendorWords, AUsersTextIsNeverRewritten) {
    Facts facts;
    facts.set("error", "CUDA error in cudaFree");
    EXPECT_EQ(wording::fill("CUDA said: {error}", facts, Vendor::amd), "ROCm said: CUDA error in cudaFree");
}

TEST(VendorWords, TheirOutOfMemoryErrorsAreKnown) {
    for (const char* message :
         {"HIP out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 16.00 GiB",
          "XPU out of memory. Tried to allocate 2.00 GiB"}) {
        const auto failed = deaths::failed_allocation({.error_type = "RuntimeError", .error_message = message});
        EXPECT_EQ(failed.value_or(deaths::FailedAllocation()).asked_bytes, 2 * gibibyte) << message;
    }
    EXPECT_TRUE(deaths::failed_allocation({.error_message = "error: 39 (UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY)"}));
}

void make(GpuSample& gpu, Vendor vendor, bool integrated = false) {
    drop_gpm(gpu);
    gpu.device.vendor = vendor;
    gpu.device.integrated = integrated;
    gpu.device.name = std::string(about(vendor).name) + " GPU";
    gpu.device.uuid.clear();
    gpu.readings["memory_utilization_percent"] = Reason::unsupported;
}

void stay_off(GpuSample& gpu, bool is_given) {
    leave(gpu);
    gpu.used_by_job = false;
    gpu.given_to_job = is_given;
}

using ByVendor = Composed;

TEST_F(ByVendor, AHealthyJobIsToldOfItsOwnVendorsTools) {
    const auto advice_for = [&](Vendor vendor, const char* loaded) {
        diagnose(30s, 1, [=](Sample& sample, double) {
            make(sample.gpus[0], vendor);
            load_frameworks(sample, loaded);
        });
        EXPECT_TRUE(report.diagnosis.is_of_healthy_job());
        EXPECT_EQ(word_of_nvidias(text_of(report)), "");
        return wording::advice(assessment());
    };
    EXPECT_THAT(advice_for(Vendor::amd, "pytorch pytorch-rocm rocm"), HasSubstr("torch.profiler"));
    EXPECT_THAT(advice_for(Vendor::amd, "rocm"), HasSubstr("rocprofv3"));
    EXPECT_THAT(advice_for(Vendor::intel, "level-zero"), HasSubstr("unitrace"));
}

TEST_F(ByVendor, AGpuThatReadsBusyAtLowPowerIsNeitherHealthyNorHungNorUnderfilled) {
    for (const Vendor vendor : others) {
        diagnose(300s, 2, [=](Sample& sample, double) {
            for (GpuSample& gpu : sample.gpus) {
                make(gpu, vendor);
                gpu.readings["power_watts"] = 100;
            }
        });
        EXPECT_EQ(verdict(), Verdict::gpu_busy);
        EXPECT_EQ(assessment().confidence, Confidence::possible);
        EXPECT_FALSE(report.diagnosis.is_of_healthy_job());
        EXPECT_THAT(found(), IsEmpty());
    }
}

TEST_F(ByVendor, PowerShowsNoStragglerAmongTheirGpus) {
    const auto found_on = [&](Vendor vendor) {
        diagnose(30s, 2, [=](Sample& sample, double) {
            make(sample.gpus[0], vendor);
            make(sample.gpus[1], vendor);
            sample.gpus[1].readings["power_watts"] = 0.0;
        });
        return found();
    };
    EXPECT_THAT(found_on(Vendor::nvidia), Contains("imbalance"));
    EXPECT_THAT(found_on(Vendor::amd), IsEmpty());
}

TEST_F(ByVendor, AJobThatUsedNoGpuIsToldWhatItsBuildLacks) {
    const auto told = [&](const std::vector<Vendor>& machine, const char* loaded, const char* variable = nullptr,
                          const char* value = "") {
        compose(30s, static_cast<int>(machine.size()), [=](Sample& sample, double) {
            load_frameworks(sample, loaded);
            for (std::size_t i = 0; i < machine.size(); ++i) {
                stay_off(sample.gpus[i], false);
                make(sample.gpus[i], machine[i]);
            }
            use_cpu(sample, 0, 100);
        });
        if (variable != nullptr) {
            recording->facts.environment[variable] = value;
        }
        diagnose();
        return wording::evidence(the("gpu-unused")) + " " + wording::advice(the("gpu-unused"));
    };
    using enum Vendor;
    EXPECT_THAT(told({amd}, "pytorch"), HasSubstr("without ROCm support: `torch.version.hip`"));
    EXPECT_THAT(told({amd}, "pytorch pytorch-cuda"), HasSubstr("without ROCm support"));
    EXPECT_THAT(told({nvidia, amd}, "pytorch pytorch-rocm rocm"), HasSubstr("never started ROCm"));
    EXPECT_THAT(told({nvidia, amd}, "pytorch"), HasSubstr("without CUDA support"));
    EXPECT_THAT(told({intel}, "pytorch pytorch-xpu"), HasSubstr(".to(\"xpu\")"));
    EXPECT_THAT(told({amd}, "pytorch rocm", "HIP_VISIBLE_DEVICES"), HasSubstr("Unset HIP_VISIBLE_DEVICES"));
    EXPECT_THAT(told({nvidia, amd}, "pytorch rocm", "ROCR_VISIBLE_DEVICES", "0"), HasSubstr("never started ROCm"));
}

TEST_F(ByVendor, AJobIsNotExpectedToUseIntegratedGraphicsOrASecondVendor) {
    for (const bool integrated : {true, false}) {
        diagnose(30s, 2, [=](Sample& sample, double) {
            stay_off(sample.gpus[1], true);
            make(sample.gpus[1], Vendor::intel, integrated);
        });
        EXPECT_THAT(found(), IsEmpty());
        EXPECT_EQ(assessment().vendor, Vendor::nvidia);
    }
    const auto found_on_laptop = [&](const char* loaded) {
        diagnose(30s, 1, [=](Sample& sample, double) {
            load_frameworks(sample, loaded);
            stay_off(sample.gpus[0], false);
            make(sample.gpus[0], Vendor::intel, true);
            use_cpu(sample, 0, 100);
        });
        return found();
    };
    EXPECT_THAT(found_on_laptop("pytorch"), IsEmpty());
    EXPECT_THAT(found_on_laptop("pytorch pytorch-xpu"), ElementsAre("gpu-unused"));
    EXPECT_THAT(found_on_laptop("pytorch pytorch-cuda cuda"), IsEmpty());
}

TEST_F(ByVendor, AMachinesIntegratedGraphicsCountOnlyWhileAProgramComputesOnThem) {
    const auto with = [&](int gpus, bool computes) {
        compose(30s, gpus, [=](Sample& sample, double) {
            GpuSample& graphics = sample.gpus.back();
            if (!computes) {
                leave(graphics);
                run_kernels(graphics, 20);
            }
            make(graphics, Vendor::amd, true);
        });
        recording->facts.subject = Subject::machine;
        return diagnose().gpus.back().assessment.form;
    };
    EXPECT_EQ(with(2, false), "integrated");
    EXPECT_EQ(verdict(), Verdict::gpu_compute);
    EXPECT_THAT(text_of(report), ContainsRegex("Mean utilisation +100"));
    EXPECT_EQ(report.diagnosis.phases.at(0).utilization_percent, 100.0);
    EXPECT_EQ(with(1, false), "integrated");
    EXPECT_EQ(verdict(), Verdict::unknown);
    EXPECT_EQ(with(1, true), "kernels");
}

TEST_F(ByVendor, ATraceCountsForTheOnlyNvidiaGpuAlthoughThatHasNoUuid) {
    compose(30s, 1, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 20);
        make(sample.gpus[0], Vendor::nvidia);
        use_cpu(sample, 0, 100);
    });
    TracedRecording traced(*recording);
    traced.launch("add", 3e6, 6, 2);
    traced.spend({{"gaps", 24}});
    report = make_report(traced).value();
    EXPECT_EQ(verdict(), Verdict::launch);
    EXPECT_NEAR(figure(assessment(), "kernel_rate_count").value_or(0), 1e5, 1);
}

} // namespace
} // namespace gpuscope::test::other_vendors
