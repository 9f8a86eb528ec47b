#pragma once

#include "injected/cupti.hpp"
#include "injected/record.hpp"

namespace gpuscope::injected {

/// A call of the driver or the runtime that is traced.
struct Call {
    TraceKind kind = TraceKind::setup;
    const char* name = nullptr; ///< of its sum; null if it is not timed
    Nanos least = 0;            ///< one that returns sooner has done nothing of the kind
    Role role = Role::summed;
    bool only_for_stack = false; ///< it is recorded only so that its work on the GPU gets a stack
    bool selected = false;       ///< it is recorded where CUPTI lets us choose

    [[nodiscard]] bool allocates() const { return name != nullptr && std::string_view(name) == "allocation"; }
};

/// By their numbers.
std::vector<Call> traced_calls(const Cupti& cupti, bool with_stacks);

/// Reads the records of one buffer. It uses only fields that CUDA 12.0 had: later releases add theirs at the end.
class Parser {
public:
    /// `nested_calls_hidden`: this CUPTI does not record the driver's calls within the runtime's. `context_untimed`
    /// lasts from buffer to buffer: a context was made, and the call that made it has not been seen yet.
    Parser(Outbox& outbox, const std::vector<Call>& calls, bool nested_calls_hidden, std::atomic<bool>& context_untimed)
        : outbox_(outbox), calls_(calls), nested_calls_hidden_(nested_calls_hidden), context_untimed_(context_untimed) {
    }

    /// None if it is of no interest. Its times are CUPTI's.
    std::optional<Record> parse(const CUpti_Activity& activity);

private:
    struct Name {
        TextId id = 0;
        bool collective = false;
    };

    const Name& name(const char* text);
    Record kernel(const CUpti_ActivityKernel9& kernel);
    Record copy(const auto& copy);
    std::optional<Record> memory(const CUpti_ActivityMemory3& memory);
    std::optional<Record> migration(const CUpti_ActivityUnifiedMemoryCounter2& counter);
    std::optional<Record> overhead(const CUpti_ActivityOverhead& overhead);
    const Call& identify(const CUpti_ActivityAPI& call, CUpti_CallbackId first);
    std::optional<Record> call(const CUpti_ActivityAPI& call, CUpti_CallbackId first);

    Outbox& outbox_;
    const std::vector<Call>& calls_;
    bool nested_calls_hidden_;
    std::atomic<bool>& context_untimed_;
    std::uint32_t last_allocation_ = 0;           ///< its correlation id
    std::unordered_map<const char*, Name> names_; ///< CUPTI gives all runs of a kernel the same text
};

} // namespace gpuscope::injected
