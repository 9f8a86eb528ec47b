#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "platform/file.hpp"

namespace gpuscope::bench {

struct Launch {
    std::vector<std::string> command;
    std::map<std::string, std::optional<std::string>> environment; ///< changes to ours; none unsets
    bool terminal = false;                                         ///< a pseudo-terminal, or else pipes
    bool controlling = true;                                       ///< without it, a hang-up sends no signal
    int columns = 150;
    int rows = 45;
};

/// A program under observation. It is killed when this is destroyed.
class Child {
public:
    explicit Child(const Launch& launch);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    [[nodiscard]] int pid() const { return pid_; }
    /// Its terminal's other end, or its standard output.
    [[nodiscard]] int fd() const { return output_.get(); }

    void type(std::string_view keys) const;
    void hang_up() { output_ = Descriptor(); }

    /// What it has written, waiting up to `patience` for the first of it.
    [[nodiscard]] std::string read(Duration patience) const;
    /// Reads until `text` has come, and returns all that was read; none if time runs out.
    [[nodiscard]] std::optional<std::string> read_until(std::string_view text, Duration patience) const;

    struct Ending {
        int status = 0; ///< as a shell gives it
        std::string out;
        std::string err;
    };

    /// Reads its output to the end and reaps it; none if time runs out.
    std::optional<Ending> finish(Duration patience);

private:
    int pid_ = 0;
    Descriptor output_;
    Descriptor errors_;
};

} // namespace gpuscope::bench
