#include "store/open.hpp"

#include <cerrno>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "model/command_line.hpp"
#include "platform/draft.hpp"
#include "store/schema.hpp"

namespace gpuscope::store {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view magic = "SQLite format 3\0"sv;
constexpr Duration writer_timeout = 10s;

Failure damaged(const std::string& path) {
    return {formatted("{} is truncated or damaged.", path),
            formatted("Copy it again, or save what can still be read with `gpuscope import {} -o saved.gpuscope`.",
                      shell_quoted(path))};
}

Database connect(const std::string& path, Damage damage) {
    Database database(path, Database::Access::read, writer_timeout);
    if (damage == Damage::salvage) {
        database.execute("PRAGMA writable_schema = ON"); // It makes SQLite accept a file that is too short.
    }
    // Tables are read from start to end, so few pages are needed twice. A job may have a thousand files.
    database.execute("SELECT 1 FROM sqlite_master LIMIT 1; PRAGMA cache_size = 24");
    return database;
}

/// As for a job of 1,024 ranks after `ulimit -n 1024`.
bool is_short_of_descriptors() {
    constexpr long spare = 64; // for the output, and a server's sockets
    const Descriptor next(open("/", O_PATH | O_CLOEXEC));
    return !next.valid() || next.get() + spare > sysconf(_SC_OPEN_MAX);
}

/// A recorder that was killed inside a commit leaves a journal to be played back. That takes writing, which the
/// place may not allow, and which would do harm if the recorder lived on another host. So it is done on a copy.
Result<Database> connect_to_recovered_copy(const std::string& path, Damage damage) {
    namespace fs = std::filesystem;
    const auto copy = Draft::create(temporary_name("copy"), IfExists::replace);
    std::error_code error = std::make_error_code(std::errc::permission_denied);
    const std::string name = copy ? copy->temporary_path() : "";
    const auto duplicate = [&](const char* ending) {
        return fs::copy_file(fs::canonical(path, error).string() + ending, name + ending,
                             fs::copy_options::overwrite_existing, error) &&
               chmod((name + ending).c_str(), S_IRUSR | S_IWUSR) == 0;
    };
    if (!copy || !duplicate("") || !duplicate("-journal")) {
        return fail(formatted("{} was cut off during a write, and the copy needed to repair it could not be made: {}.",
                              path, error.message()),
                    "Set TMPDIR to a folder that has enough free space for the copy.");
    }
    Database(name, Database::Access::write, 0s).execute("SELECT 1 FROM sqlite_master LIMIT 1");
    unlink((name + "-journal").c_str()); // An empty one is left.
    return connect(name, damage);
}

Result<void> check_file(const std::string& path) {
    const auto start = PolledFile(path).read(magic.size());
    if (!start) {
        return fail(formatted("{} cannot be read: {}.", path, error_text(start.error())),
                    start.error() == EACCES
                        ? "Recordings are private by default. The owner can share this one with `chmod a+r`."
                        : "Give the name of a recording.");
    }
    if (start->size() < magic.size() && magic.starts_with(*start)) {
        return fail(formatted("{} is {}.", path, start->empty() ? "empty" : "truncated"), "Copy it again.");
    }
    if (*start != magic) {
        return fail(formatted("{} is not a gpuscope recording.", path),
                    "If it is a log, rename it so that it does not end in .gpuscope.");
    }
    return {};
}

Result<Database> checked(Database database, const std::string& path, Damage damage) {
    if (database.integer("PRAGMA application_id") != application_id) {
        return fail(formatted("{} is an SQLite database, but not a gpuscope recording.", path),
                    "Give a file that `gpuscope run`, `record` or `import` wrote.");
    }
    if (const auto version = database.integer("PRAGMA user_version"); version > format_version) {
        return fail(formatted("{} is in format version {}, from a newer gpuscope; this one reads up to version {}.",
                              path, version, format_version),
                    "Upgrade gpuscope.");
    }
    // SQLite notices missing pages, but fills up half a page with zeros.
    struct stat status{};
    if (damage == Damage::refuse && stat(path.c_str(), &status) == 0 && !exists(path + "-journal") &&
        status.st_size % database.integer("PRAGMA page_size") != 0) {
        return tl::unexpected(damaged(path));
    }
    if (damage == Damage::refuse && is_short_of_descriptors()) {
        database.detach();
    }
    return database;
}

} // namespace

bool looks_like_recording(const std::string& path) {
    struct stat status{};
    return path.ends_with(".gpuscope") ||
           (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && read_file(path, magic.size()) == magic);
}

Failure read_failure(const std::string& path, const DatabaseError& error) {
    if (error.damaged()) {
        return damaged(path);
    }
    return {formatted("{} cannot be read: {}.", path, error.what()),
            error.busy() ? "Its recorder may have been suspended during a write. Resume the recorder, and try again."
                         : "Try again."};
}

Result<Database> open_database(const std::string& path, Damage damage) {
    const auto open = [&]() -> Result<Database> {
        try {
            return connect(path, damage);
        } catch (const DatabaseError& error) {
            if (error.busy() || error.damaged()) {
                throw;
            }
            return connect_to_recovered_copy(path, damage);
        }
    };
    try {
        return check_file(path).and_then(open).and_then(
            [&](Database database) { return checked(std::move(database), path, damage); });
    } catch (const DatabaseError& error) {
        return tl::unexpected(read_failure(path, error));
    }
}

} // namespace gpuscope::store
