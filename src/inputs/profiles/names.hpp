#pragma once

// What the names in a profile mean.

#include <array>
#include <deque>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "inputs/profiles/event.hpp"
#include "model/frame.hpp"
#include "model/step.hpp"

namespace gpuscope::profiles {

/// What a call to CUDA does. The last three are names of TraceKind::setup.
enum class Call : std::uint8_t { other, launch, copy, wait, allocation, free, module };

struct Name {
    Kind kind = Kind::python;
    std::string text;
    Call call = Call::other;
    bool is_collective = false;
    std::int64_t count = 0; ///< of a range or a Python function, in all files
    std::int64_t calls = 0; ///< that a Python function made itself
    double seconds = 0;     ///< of a range
    bool is_step = false;   ///< Its ranges become steps.
};

/// Gives each name a number. Names that differ only in a counter or an address get the same one. 0 is no name.
class Names {
public:
    /// Longer names are cut.
    static constexpr std::size_t longest = 4096;

    /// PyTorch's ranges and its operations are told apart by their names, so the result may have the other kind.
    std::uint32_t number_of(Kind kind, std::string_view text);
    Name& operator[](std::uint32_t number) { return names_[number]; }
    const Name& operator[](std::uint32_t number) const { return names_[number]; }
    /// About how much memory they take.
    [[nodiscard]] std::size_t bytes() const { return bytes_; }
    /// The Python functions that make so many calls each time that these must come from a loop.
    [[nodiscard]] std::set<Frame> looping_functions() const;
    /// Sets `is_step` for the iterations, and for the ranges that take most of these seconds.
    void choose_steps(double seconds);

private:
    std::deque<Name> names_{Name()};
    std::array<std::unordered_map<std::string_view, std::uint32_t>, static_cast<std::size_t>(Kind::callers) + 1>
        numbers_;
    std::size_t bytes_ = 0;
};

/// What the name adds to a stack, the outermost frame first.
std::vector<Frame> frames_of(const Name& name);

} // namespace gpuscope::profiles
