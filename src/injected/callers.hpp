#pragma once

#include "injected/call_sampler.hpp"
#include "injected/sums.hpp"

namespace gpuscope::injected {

/// Gives numbers to the stacks of sampled calls, and finds a call's by its correlation id. It sends native frames as
/// addresses, and leaves it to the recorder to name them.
class Callers {
public:
    explicit Callers(Outbox& outbox) : outbox_(outbox) {}

    void add(const SampledCall& call);
    /// Null if the call was not sampled.
    [[nodiscard]] const WeightedCaller* find(std::uint32_t correlation) const;
    void forget(Nanos before);

private:
    using Number = std::int64_t;
    struct Known {
        Nanos time = 0;
        WeightedCaller caller;
    };

    Number python_frame(const stacks::python::Place& place);
    Number native_frame(std::uintptr_t address);
    Number object(const LoadedObject& loaded);
    Number stack(const SampledCall& call);

    Outbox& outbox_;
    std::unordered_map<std::uint32_t, Known> calls_;
    std::map<std::tuple<int, std::string, std::string>, Number, std::less<>> python_frames_;
    std::unordered_map<std::uintptr_t, Number> native_frames_;
    std::map<std::string, Number> objects_;
    std::map<std::vector<std::int32_t>, Number> stacks_;
};

} // namespace gpuscope::injected
