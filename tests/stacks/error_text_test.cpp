#include "stacks/error_text.hpp"

#include <gmock/gmock.h>

#include "base/text.hpp"

namespace gpuscope::test {
namespace {

std::string text_of_error(const std::optional<stacks::python::Error>& error) {
    const auto place = [](const auto& each) { return formatted("{}:{}:{}", each->file, each->line, each->function); };
    return error ? formatted("{}|{}|{}", error->type, error->message, join(error->places, " ", place)) : "none";
}

constexpr const char* quoted_traceback = "Traceback (most recent call last):\n"
                                         "  File \"/a/data.py\", line 52, in read\n"
                                         "    return int(text)\n"
                                         "           ^^^^^^^^^\n"
                                         "ValueError: not a number: 'x'\n";

TEST(ErrorText, AWorkersTracebackBecomesFrames) {
    const std::string head = "Caught ValueError in DataLoader worker process 0.\n";
    EXPECT_EQ(text_of_error(stacks::with_workers_frames({"ValueError", head + "Original " + quoted_traceback})),
              "ValueError|" + head + "ValueError: not a number: 'x'|/a/data.py:52:read");
    EXPECT_EQ(text_of_error(stacks::with_workers_frames(
                  {"ValueError", "own", std::string("\n\"\"\"\n") + quoted_traceback + "\"\"\""})),
              "ValueError|own|/a/data.py:52:read");
    EXPECT_EQ(text_of_error(stacks::with_workers_frames({"Odd", "Traceback (most recent call last):"})),
              "Odd|Traceback (most recent call last):|");
}

TEST(ErrorText, EachRankFindsItsOwnErrorInASharedLog) {
    std::string log;
    for (const std::string_view line : split(trim(quoted_traceback), '\n')) {
        log += formatted("[rank1]: {}\n", line);
    }
    log += "[rank0]: Traceback (most recent call last):\n[rank0]:   File \"t.py\", line 3, in f\n[rank0]: EOFError\n";
    EXPECT_EQ(text_of_error(stacks::last_error_in(log, 1, false)), "ValueError|not a number: 'x'|/a/data.py:52:read");
    EXPECT_EQ(text_of_error(stacks::last_error_in(log, 0, false)), "EOFError||t.py:3:f");
    EXPECT_EQ(text_of_error(stacks::last_error_in(log, 2, false)), "none");
}

TEST(ErrorText, NativeCodeLeavesAnExceptionOrALine) {
    const std::string log = std::string(quoted_traceback) +
                            "terminate called after throwing an instance of 'c10::Error'\n"
                            "  what():  CUDA error: out of memory\nframe #0: f\n";
    EXPECT_EQ(text_of_error(stacks::last_error_in(log, {}, true)), "c10::Error|CUDA error: out of memory|");
    EXPECT_EQ(text_of_error(stacks::last_error_in("step 9\nCUDA error at a.cu:7\n", {}, false)),
              "|CUDA error at a.cu:7|");
}

TEST(ErrorText, WhatTheProgramOutlivedIsNoError) {
    std::string log = quoted_traceback;
    for (int step = 0; step < 100; ++step) {
        log += "step done\n";
    }
    for (const std::string& text :
         {log, std::string(), std::string("Warning: error: none\n"), std::string("[rank\n\0", 7)}) {
        EXPECT_EQ(text_of_error(stacks::last_error_in(text, 0, false)), "none");
    }
}

} // namespace
} // namespace gpuscope::test
