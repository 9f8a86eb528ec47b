#pragma once

#include "stacks/python/counters.hpp"
#include "stacks/python/errors.hpp"
#include "stacks/python/tear_check.hpp"

namespace gpuscope::stacks::python {

/// A CPython whose version is known.
class CPython final : public Interpreter {
public:
    struct Found {
        Layout layout;
        Address runtime = 0;
        Address code_type = 0;
        bool has_glibc = false;
    };

    CPython(const Found& found, ReadMemory read) : found_(found), read_(std::move(read)) {}
    CPython(const CPython&) = delete;
    CPython& operator=(const CPython&) = delete;

    std::optional<std::vector<Thread>> threads() override;
    std::optional<Stack> stack(const Thread& thread) override;
    std::optional<Count> count(const LiveFrame& frame, const Counter& counter) override {
        return counters_.read(frame, counter);
    }
    std::optional<std::string> path_in(const LiveFrame& frame, std::string_view variable) override {
        return counters_.path_in(frame, variable);
    }
    std::optional<Error> uncaught_error() override { return errors_.uncaught(main_interpreter_); }
    std::optional<Error> handled_error(const Thread& thread) override { return errors_.handled(thread); }
    [[nodiscard]] bool is_gil(std::uint64_t address) const override;

private:
    /// A thread has one for each sub-interpreter that it has entered.
    struct State {
        Address address = 0;
        Address pthread = 0;
        int tid = 0;
    };

    bool list_states(Address interpreter, std::vector<State>& states) const;
    [[nodiscard]] bool holds_gil(std::span<const Address> states) const;
    bool append_places(Address state, Stack& stack);

    Found found_;
    ReadMemory read_;
    Places places_{read_, found_.layout, found_.code_type};
    Counters counters_{read_, found_.layout};
    Errors errors_{read_, found_.layout, places_};
    TearCheck tears_;
    Address main_interpreter_ = 0;
    std::vector<State> states_; ///< the oldest first
    std::vector<Address> gils_; ///< From Python 3.12, a sub-interpreter may have its own.
};

} // namespace gpuscope::stacks::python
