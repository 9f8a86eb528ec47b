#include "store/database.hpp"

#include <cerrno>
#include <cmath>
#include <limits>

#include <fcntl.h>
#include <sqlite3.h>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "platform/file.hpp"

namespace gpuscope::store {
namespace {

[[noreturn]] void raise_error(sqlite3* connection) {
    const int code = sqlite3_errcode(connection);
    const int system_error = sqlite3_system_errno(connection);
    const bool from_system = (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system_error != 0;
    throw DatabaseError(code, from_system ? error_text(system_error) : sqlite3_errmsg(connection));
}

/// Lustre without its flock option, and NFS without its lock daemon, have no locks.
bool can_lock(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    flock lock{.l_type = F_RDLCK, .l_whence = SEEK_SET};
    return fcntl(file.get(), F_GETLK, &lock) == 0 || (errno != ENOSYS && errno != ENOLCK && errno != EOPNOTSUPP);
}

} // namespace

bool DatabaseError::busy() const {
    return code_ == SQLITE_BUSY;
}

bool DatabaseError::damaged() const {
    return code_ == SQLITE_CORRUPT || code_ == SQLITE_NOTADB || code_ == SQLITE_ERROR;
}

Statement::Statement(sqlite3_stmt* statement) : statement_(statement, sqlite3_finalize) {}

Statement& Statement::with(const std::vector<Value>& values) {
    sqlite3_stmt* const statement = statement_.get();
    sqlite3_reset(statement);
    int place = 0;
    for (const Value& value : values) {
        ++place;
        if (const auto* whole = std::get_if<std::int64_t>(&value)) {
            sqlite3_bind_int64(statement, place, *whole);
        } else if (const auto* real = std::get_if<double>(&value)) {
            sqlite3_bind_double(statement, place, *real);
        } else if (const auto* text = std::get_if<std::string>(&value)) {
            // R and Python refuse a whole query over one byte that is not UTF-8.
            const std::string valid = valid_utf8(*text);
            sqlite3_bind_text64(statement, place, valid.data(), valid.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
        } else if (const auto* blob = std::get_if<Blob>(&value)) {
            sqlite3_bind_blob64(statement, place, blob->bytes.data(), blob->bytes.size(), SQLITE_TRANSIENT);
        } else {
            sqlite3_bind_null(statement, place);
        }
    }
    return *this;
}

Statement& Statement::with_numbers(std::span<const double> numbers) {
    sqlite3_reset(statement_.get());
    int place = 0;
    for (const double number : numbers) {
        sqlite3_bind_double(statement_.get(), ++place, number); // A numeric column keeps a whole one as an integer.
    }
    return *this;
}

bool Statement::step() {
    const int code = sqlite3_step(statement_.get());
    if (code != SQLITE_ROW && sqlite3_reset(statement_.get()) != SQLITE_OK) {
        raise_error(sqlite3_db_handle(statement_.get()));
    }
    return code == SQLITE_ROW;
}

double Statement::number(int column) const {
    sqlite3_value* const value = sqlite3_column_value(statement_.get(), column);
    return sqlite3_value_type(value) == SQLITE_NULL ? std::numeric_limits<double>::quiet_NaN()
                                                    : sqlite3_value_double(value);
}

std::int64_t Statement::integer(int column) const {
    return sqlite3_column_int64(statement_.get(), column);
}

std::string_view Statement::text(int column) const {
    const auto* const bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
    return bytes == nullptr
               ? std::string_view()
               : std::string_view(bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column)));
}

Database::Database(const std::string& path, Access access, Duration timeout) : connection_(nullptr, sqlite3_close_v2) {
    const int flags = SQLITE_OPEN_NOMUTEX | (access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE);
    // To SQLite, names such as :memory: and file:x are no plain names.
    const std::string plain = path.starts_with('/') ? path : "./" + path;
    sqlite3* connection = nullptr;
    const int code = sqlite3_open_v2(plain.c_str(), &connection, flags, can_lock(path) ? nullptr : "unix-none");
    connection_.reset(connection);
    if (code != SQLITE_OK) {
        raise_error(connection);
    }
    sqlite3_busy_timeout(connection, static_cast<int>(timeout / 1ms));
    if (access == Access::read) {
        // The file may be anyone's. Its views could compute for ever, and we need none.
        sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
        sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    }
}

void Database::execute(const std::string& sql) const {
    if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
        raise_error(connection_.get());
    }
}

Statement Database::prepare(const std::string& sql) const {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
        raise_error(connection_.get());
    }
    return Statement(statement);
}

std::int64_t Database::integer(const std::string& sql) const {
    Statement statement = prepare(sql);
    return statement.step() ? statement.integer(0) : 0;
}

std::vector<std::string> Database::columns(std::string_view table) const {
    std::vector<std::string> names;
    for (Statement rows = prepare(formatted("PRAGMA table_info({})", table)); rows.step();) {
        names.emplace_back(rows.text(1));
    }
    return names;
}

void Database::detach() const {
    execute("BEGIN; SELECT 1 FROM sqlite_master LIMIT 1"); // A recorder cannot commit meanwhile.
    sqlite3_int64 size = 0;
    unsigned char* const bytes = sqlite3_serialize(connection_.get(), "main", &size, 0);
    execute("COMMIT");
    if (bytes == nullptr ||
        sqlite3_deserialize(connection_.get(), "main", bytes, size, size,
                            SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_READONLY) != SQLITE_OK) {
        throw DatabaseError(SQLITE_NOMEM, "too many files are open, and there is no memory for a copy");
    }
}

void Database::roll_back() const {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr); // Some errors have done so already.
}

} // namespace gpuscope::store
