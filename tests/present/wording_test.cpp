#include <filesystem>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "knowledge/rule.hpp"
#include "platform/file.hpp"
#include "present/wording/remedies.hpp"
#include "present/wording/template.hpp"
#include "support/reports.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;

TEST(Templates, LeaveOutThePartsWhoseFactsAreAbsent) {
    Facts facts;
    facts.number("peak_bytes", 0x1p30).number("gone_seconds", Reading()).flag("yes").flag("no", false);
    EXPECT_EQ(wording::fill("It held {peak_bytes}[ for {gone_seconds}].", facts), "It held 1.0 GiB.");
    EXPECT_EQ(wording::fill("[{?yes}a[{?no}b][{!no}c]][{!yes}d[{?yes}e]]", facts), "ac");
    EXPECT_EQ(wording::fill("For {gone_seconds}.", facts), "For unknown.");
}

TEST(Wordings, GiveTheUnreadTimeAsAPartOfTheWholeTime) {
    Assessment unread = made_up_assessment(Category::unreadable, Basis::measured, 30);
    unread.ledger.add(Category::vacant, 10, Basis::measured);
    EXPECT_THAT(wording::evidence(unread), ContainsRegex("could not be read for 30.0.+s of 40.0.+s"));
}

TEST(Templates, NeverReadAUsersTextAsATemplate) {
    Facts facts;
    facts.set("step", "]{step}[{?x}");
    EXPECT_EQ(wording::fill("[In {step}.]", facts), "In ]{step}[{?x}.");
}

TEST(Wordings, NameOnlyFactsThatSomethingSets) {
    std::string source;
    for (const char* folder : {SOURCE_FOLDER "/src/diagnosis", SOURCE_FOLDER "/src/present/wording"}) {
        for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
            source += read_value(file.path());
        }
    }
    int names = 0;
    for (const auto table : {wording::verdict_wordings(), wording::finding_wordings()}) {
        for (const wording::Wording& row : table) {
            const std::string text = formatted("{}{}{}", row.title, row.evidence, row.advice);
            EXPECT_EQ(std::ranges::count(text, '['), std::ranges::count(text, ']')) << text;
            for (std::string_view rest = text; take_until(rest, '{'), !rest.empty(); ++names) {
                std::string_view field = take_until(rest, '}');
                field.remove_prefix(field.starts_with('?') || field.starts_with('!') ? 1 : 0);
                const std::string name(take_until(field, ':'));
                EXPECT_TRUE(contains(source, '"' + name + '"') || parse_vendor(name))
                    << name << " in " << row.id << " " << row.form;
            }
        }
    }
    EXPECT_GT(names, 100);
}

TEST(Wordings, CoverEveryCauseAndEveryCategoryThatCanBeAVerdict) {
    EXPECT_THAT(finding_ids(), SizeIs(Ge(18)));
    for (const std::string_view id : finding_ids()) {
        EXPECT_GT(std::ranges::count(wording::finding_wordings(), id, &wording::Wording::id) +
                      std::ranges::count(knowledge::rules(), id, &knowledge::Rule::id),
                  0)
            << id;
    }
    for (const CategoryInfo& each : categories) {
        const bool never_leads =
            each.category == Category::gap || each.use == Use::startup || each.use == Use::shutdown;
        EXPECT_EQ(std::ranges::count(wording::verdict_wordings(), each.id, &wording::Wording::form),
                  never_leads ? 0 : 1)
            << each.id;
    }
}

std::string remedy_for(Remedy remedy, std::string_view frameworks, bool under_slurm = false) {
    return wording::remedy_text(remedy, Frameworks::parse(frameworks), under_slurm);
}

TEST(Remedies, AreOneChangeForTheFrameworkThatIsLoaded) {
    const auto on_uploads = [](std::string_view ids) { return remedy_for(Remedy::pin_uploads, ids); };
    EXPECT_THAT(on_uploads("pytorch cuda"), AllOf(HasSubstr("pin_memory"), Not(HasSubstr(on_uploads("")))));
    EXPECT_THAT(on_uploads("jax cuda"), HasSubstr("jax.device_put"));
    EXPECT_THAT(on_uploads("cupy rapids cuda"), HasSubstr("empty_pinned"));
    EXPECT_THAT(on_uploads("matlab cuda"), HasSubstr("gpuArray"));
    EXPECT_EQ(on_uploads("r pytorch cuda"), on_uploads("")) << "R's torch is no PyTorch";
    EXPECT_THAT(on_uploads("cuda from-a-later-release"), HasSubstr("cudaMallocHost"));
    EXPECT_THAT(remedy_for(Remedy::more_cores, "", true),
                AllOf(HasSubstr("--cpus-per-task"), Not(HasSubstr("taskset"))));
    for (int remedy = 0; remedy <= static_cast<int>(Remedy::one_process); ++remedy) {
        EXPECT_THAT(remedy_for(static_cast<Remedy>(remedy), ""), EndsWith("."));
    }
}

TEST(Remedies, AreSafeToFollowToTheLetter) {
    EXPECT_THAT(remedy_for(Remedy::pin_uploads, "pytorch"), Not(HasSubstr("non_blocking")))
        << "the next batch could overwrite the buffer during the copy";
    EXPECT_THAT(remedy_for(Remedy::more_time, "", true), Not(HasSubstr("--signal")))
        << "that kills a job which has no handler";
}

} // namespace
} // namespace gpuscope::test
