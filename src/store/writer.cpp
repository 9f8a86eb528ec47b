#include "store/writer.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"

namespace gpuscope::store {
namespace {

/// While it waits, new readers are kept out, so that short ones in a row cannot starve it.
constexpr Duration reader_timeout = 150ms;

} // namespace

Result<Writer> Writer::create(const std::string& path, IfExists if_exists, const Batch& first) {
    auto draft = Draft::create(path, if_exists);
    RETURN_IF_FAILED(draft);
    Writer writer(std::move(*draft));
    try {
        writer.connect();
        writer.database_->execute("PRAGMA journal_mode = MEMORY; BEGIN;" + schema_sql());
        writer.write(first);
        writer.database_->execute("COMMIT");
    } catch (const DatabaseError& error) {
        return write_failure(path, error.what(), "Give -o a path on a disk that has free space.");
    }
    return writer;
}

void Writer::connect() {
    if (!database_) {
        Database database(path_, Database::Access::write, reader_timeout);
        database.execute("PRAGMA synchronous = OFF; PRAGMA cache_size = -256");
        database_ = std::move(database);
    }
}

void Writer::disconnect() {
    statements_.clear();
    tables_ = {};
    database_.reset();
}

Result<std::string> Writer::publish() {
    disconnect(); // A journal is named after its database, so the next commit opens the file anew.
    return draft_.publish().map([&](std::string path) {
        path_ = std::move(path);
        reopen(draft_.fd());
        committed_size_ = size();
        return path_;
    });
}

// The kernel tells where a file has been moved only for a descriptor that was opened under that name.
void Writer::reopen(int file) {
    const Descriptor named(open(path_.c_str(), O_RDWR | O_CLOEXEC));
    dup3(file_id(named.get()) == file_id(file) ? named.get() : file, draft_.fd(), O_CLOEXEC);
}

bool Writer::is_gone() const {
    const auto named = file_id(path_);
    return named ? named != file_id(draft_.fd()) : named.error() == ENOENT || named.error() == ENOTDIR;
}

off_t Writer::size() const {
    struct stat status{};
    return fstat(draft_.fd(), &status) == 0 ? status.st_size : committed_size_;
}

bool Writer::follow_rename() {
    const std::string path = read_link(formatted("/proc/self/fd/{}", draft_.fd()));
    // NFS keeps a removed file that is still open under a name of this kind.
    if (file_id(path) != file_id(draft_.fd()) || base_name(path).starts_with(".nfs")) {
        return false;
    }
    disconnect();
    path_ = path;
    return true;
}

bool Writer::copy_to(const std::string& path) {
    disconnect();
    auto copy = Draft::create(path, IfExists::next_free);
    struct stat ours{};
    if (!copy || fstat(draft_.fd(), &ours) != 0) {
        return false;
    }
    for (off_t copied = 0; copied < ours.st_size;) {
        if (sendfile(copy->fd(), draft_.fd(), &copied, static_cast<std::size_t>(ours.st_size)) <= 0) {
            return false;
        }
    }
    const auto published = copy->publish();
    if (!published) {
        return false;
    }
    // A full disk may have kept SQLite from undoing its last attempt. It will do that in the copy.
    std::error_code ignored;
    std::filesystem::copy_file(path_ + "-journal", *published + "-journal", ignored);
    path_ = *published;
    reopen(copy->fd());
    return true;
}

std::optional<Writer::Refusal> Writer::commit(std::span<const Batch> batches) {
    try {
        connect();
        // Any weaker lock, once refused its upgrade, would keep all new readers out until the old one leaves.
        database_->execute("BEGIN EXCLUSIVE");
        for (const Batch& batch : batches) {
            write(batch);
        }
        database_->execute("COMMIT");
        committed_size_ = size();
        return std::nullopt;
    } catch (const DatabaseError& error) {
        tables_ = {}; // New columns are undone too.
        if (database_) {
            database_->roll_back();
        }
        return Refusal{.by_reader = error.busy(), .cause = error.what()};
    }
}

void Writer::sync() const {
    fdatasync(draft_.fd());
}

void Writer::prepare(Packed which, const std::vector<double>& numbers) {
    const PackedTable& layout = packed_tables[which];
    Table& table = tables_[which];
    if (table.columns.empty()) {
        table.columns = database_->columns(layout.name);
    }
    std::vector<std::size_t> places;
    std::vector<std::string> names{"key"};
    names.insert(names.end(), layout.fixed_columns.begin(), layout.fixed_columns.end());
    for (std::size_t place = 0; place < layout.width(); ++place) {
        if (place < layout.first_metric()) {
            places.push_back(place);
            continue;
        }
        const MetricInfo& metric = layout.metrics[place - layout.first_metric()];
        bool present = std::ranges::count(table.columns, metric.name) > 0;
        for (std::size_t at = place; !present && at < numbers.size(); at += layout.width()) {
            present = !std::isnan(numbers[at]);
            if (present) {
                table.columns.emplace_back(metric.name);
                database_->execute(add_column_sql(layout, metric, table.columns));
            }
        }
        if (present) {
            places.push_back(place);
            names.emplace_back(metric.name);
        }
    }
    if (places != table.places) {
        table.places = std::move(places);
        table.insert = database_->prepare(formatted("INSERT INTO {} ({}) VALUES ({})", layout.name, join(names, ", "),
                                                    join(std::vector<std::string>(names.size(), "?"), ", ")));
    }
}

void Writer::write(const Batch& batch) {
    for (const Batch::Row& row : batch.rows) {
        auto statement = statements_.find(row.sql);
        if (statement == statements_.end()) {
            statement = statements_.emplace(row.sql, database_->prepare(row.sql)).first;
        }
        statement->second.with(row.values).step();
    }
    std::vector<double> row;
    for (std::size_t which = 0; which < packed_count; ++which) {
        const std::vector<double>& numbers = batch.readings[which];
        if (!numbers.empty()) {
            prepare(static_cast<Packed>(which), numbers);
        }
        for (std::size_t at = 0; at < numbers.size(); at += packed_tables[which].width()) {
            row.clear();
            for (const std::size_t place : tables_[which].places) {
                row.push_back(numbers[at + place]);
            }
            tables_[which].insert->with_numbers(row).step();
        }
    }
}

} // namespace gpuscope::store
