#pragma once

#include <utility>
#include <variant>

#include "record/trace/caller_shares.hpp"

namespace gpuscope::trace {

/// Reads the lines of wire.hpp in which one process says where its calls came from. It trusts none of them.
class StackDecoder {
public:
    using ObjectVisitor = std::function<void(const stacks::native::ObjectId&)>;

    /// False if the line is malformed, or of another kind. `visit_object` may be empty.
    bool take(std::string_view word, std::string_view rest, const ObjectVisitor& visit_object);
    /// Those of the sum that comes next.
    CallerShares take_callers() { return std::exchange(callers_, {}); }

private:
    bool take_object(std::string_view rest, const ObjectVisitor& visit);
    bool take_native(std::string_view rest);
    bool take_python(std::string_view rest);
    bool take_stack(std::string_view rest);
    bool take_calls(std::string_view rest);

    std::map<std::int64_t, std::shared_ptr<const stacks::native::ObjectId>> objects_;
    std::map<std::int64_t, std::variant<std::shared_ptr<const Frame>, stacks::native::Address>> frames_;
    std::map<std::int64_t, std::shared_ptr<const CallStack>> stacks_;
    CallerShares callers_;
};

} // namespace gpuscope::trace
