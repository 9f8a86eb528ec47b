#pragma once

// The input is the text of /proc/PID/maps, a NUL, and the process's memory from address 0x10000 on. Each seed is a tiny
// made-up interpreter of one version. The memory's bytes from 0x40 say how it changes: after each read, the next of 16
// entries flips some bits. An entry is an offset of two bytes, a mask of one, and a spare byte.

#include "fuzz/promises.hpp"
#include "stacks/python/memory.hpp"

namespace gpuscope::test::fuzz {

inline std::size_t run_python(std::string_view input) {
    namespace python = stacks::python;
    constexpr std::uint64_t start = 0x10000;
    const std::string_view maps = take_until(input, '\0');
    std::vector<std::byte> memory((input.size() / 4096 + 1) * 4096);
    std::ranges::copy(std::as_bytes(std::span(input)), memory.begin());
    std::size_t reads = 0;
    const auto found = python::Interpreter::find_in_maps(maps, [&](std::uint64_t address, std::span<std::byte> into) {
        const auto rest = std::span(memory).subspan(std::min<std::uint64_t>(address - start, memory.size()));
        const std::size_t size = std::min(rest.size(), into.size());
        std::copy_n(rest.begin(), size, into.begin());
        const auto change = python::field<std::uint32_t>(memory, 0x40 + reads++ % 16 * 4);
        memory[(change & 0xFFFFU) % memory.size()] ^= static_cast<std::byte>(change >> 16U);
        return size;
    });
    if (!found) {
        require_explained(found.error());
    }
    std::size_t lines = 0;
    for (int look = 0; found && *found && look < 3; ++look) {
        for (const python::Thread& thread : (*found)->threads().value_or(std::vector<python::Thread>())) {
            require(thread.tid >= 0, "a thread's id is not negative");
            const python::Stack stack = (*found)->stack(thread).value_or(python::Stack());
            for (const python::Counter& counter : {python::Counter{"self.step"}, python::Counter{.depth = 1}}) {
                const auto count = stack.frames.empty() ? std::nullopt : (*found)->count(stack.frames[0], counter);
                require(!count || count->value >= 0, "a loop's count is not negative");
            }
            for (const auto& place : stack.places) {
                require(std::min({place->line, place->column, place->end_column}) >= 0 &&
                            (place->end_line == 0 || place->end_line >= place->line),
                        "a place's lines and columns are in order");
                require(std::max(place->function.size(), place->file.size()) <= 16'384, "names are bounded");
                lines += place->line > 0 ? 1U : 0U;
            }
        }
    }
    return lines;
}

} // namespace gpuscope::test::fuzz
