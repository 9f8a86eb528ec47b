#pragma once

#include <map>
#include <optional>

#include "base/failure.hpp"
#include "platform/draft.hpp"
#include "store/batch.hpp"

namespace gpuscope::store {

/// Commits batches to one file. Its calls wait for the file system.
class Writer {
public:
    struct Refusal {
        bool by_reader = false; ///< whose lock will go away
        std::string cause;
    };

    /// Makes a recording under a temporary name, so that no half-made one is ever seen.
    static Result<Writer> create(const std::string& path, IfExists if_exists, const Batch& first);
    /// Gives it its name, and returns that.
    Result<std::string> publish();
    /// The file's present name.
    [[nodiscard]] const std::string& path() const { return path_; }
    /// Whether that name no longer leads to it, as after a job has cleared its output folder.
    [[nodiscard]] bool is_gone() const;
    /// Whether another program has emptied it, or written something shorter over it. What it held is then lost.
    [[nodiscard]] bool is_cut() const { return size() < committed_size_; }
    /// Goes on under the name that it has been given by someone else. False if it has none.
    bool follow_rename();
    /// Goes on in a whole copy under that name, or the next free one. False if none can be made.
    bool copy_to(const std::string& path);

    /// All or nothing: after a refusal the same batches can be offered again.
    std::optional<Refusal> commit(std::span<const Batch> batches);
    /// Commits do not wait for the disk, or a busy one would hold them back for seconds. This does.
    void sync() const;

private:
    struct Table {
        std::vector<std::string> columns;
        std::vector<std::size_t> places; ///< of the columns in a batch's row
        std::optional<Statement> insert;
    };

    explicit Writer(Draft draft) : draft_(std::move(draft)), path_(draft_.temporary_path()) {}

    [[nodiscard]] off_t size() const;
    void connect();
    void disconnect();
    void reopen(int file);

    void write(const Batch& batch);
    void prepare(Packed which, const std::vector<double>& numbers);

    Draft draft_; ///< Before the database, so that it closes later: closing any descriptor drops a file's locks.
    off_t committed_size_ = 0;
    std::string path_;
    std::optional<Database> database_;
    std::map<const char*, Statement> statements_;
    std::array<Table, packed_count> tables_;
};

} // namespace gpuscope::store
