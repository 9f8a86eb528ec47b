#pragma once

// What the two halves of the verdict share: verdict_kernels.cpp and verdict_waits.cpp.

#include "diagnosis/advice.hpp"
#include "diagnosis/setting.hpp"

namespace gpuscope {

/// One load to judge, in its surroundings.
struct Hearing {
    const evidence::Load& load;
    const evidence::Evidence& evidence;
    const Setting& setting;
    std::vector<std::size_t> team; ///< the cards that work with it; empty if the job used none

    [[nodiscard]] Assessment rule(Verdict verdict, Confidence confidence, std::string grounds, Topic topic) const {
        return {verdict, confidence, std::move(grounds),
                advice_on(topic, setting.frameworks_on(team), setting.under_slurm())};
    }
};

/// For a GPU that works most of the time.
Assessment judge_kernels(const Hearing& hearing);
/// For one that does not.
Assessment judge_waits(const Hearing& hearing);

} // namespace gpuscope
