#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/job_tree.hpp"
#include "model/recording.hpp"
#include "sampler/options.hpp"

namespace gpuscope::record {

/// When a long recording goes on in a new file, and which of the old ones stay.
struct Rotation {
    Duration period{};          ///< zero for one file
    std::size_t keep_count = 0; ///< zero for any number
    Duration keep_age{};        ///< zero for any age
};

/// What `run` loads into its job. Without options that is nothing.
struct Injection {
    std::string options; ///< as record/trace/wire.hpp has them
    std::string sums_path;
    std::string edges_path;
};

/// What to record, and where.
struct Plan {
    Subject subject = Subject::machine;
    std::string output; ///< empty, or a folder, for a name made of the command and the time
    bool force = false;
    Rotation rotation;
    SamplerOptions sampler;
    std::vector<std::string> gpus; ///< --gpu: a job's GPUs, or else the only ones to record
    bool no_stacks = false;
    bool tells_of_hangs = false; ///< with a warning, while they last
    bool no_prompt = false;      ///< the job runs code throughout, whatever its terminal or program suggests

    Anchor start;
    JobRoot root;        ///< its `pid` is 0 without a command or process
    std::string name;    ///< of the program, for the file's
    std::string command; ///< masked
    std::string marks_path;
    std::string code_path; ///< for a CodeReader
    int lent_memory = -1;  ///< a descriptor of the root's /proc/PID/mem, which that process has opened for us
    Injection injection;
    std::vector<std::string> notes;
};

/// How it ended.
struct Ending {
    Instant time;
    std::optional<int> exit_code; ///< as a shell gives it
    std::optional<int> signal;
};

/// What a recorder has to tell.
struct News {
    enum class Kind : std::uint8_t {
        started,  ///< `text` is the file's name
        warning,  ///< it goes on
        failed,   ///< it has stopped
        working,  ///< on its last rows
        finished, ///< `text` is the file's name
    };

    Kind kind = Kind::warning;
    std::string text;
};

} // namespace gpuscope::record
