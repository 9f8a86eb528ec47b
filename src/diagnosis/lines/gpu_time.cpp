#include "diagnosis/lines/gpu_time.hpp"

#include <algorithm>

#include "diagnosis/lines/looks.hpp"

namespace gpuscope {

std::vector<const Frame*> joined_frames(const StackTable& table, const StackTime& time) {
    std::vector<const Frame*> frames = table.frames_of(time.stack);
    if (time.worker_stack != 0) {
        frames.push_back(nullptr);
        const std::vector<const Frame*> worker = table.frames_of(time.worker_stack);
        std::ranges::copy(lines::after_fork(worker), std::back_inserter(frames));
    }
    return frames;
}

} // namespace gpuscope
