#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "base/time.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace gpuscope::store {

/// Any of dozens of calls can fail in the same few ways, so inside this folder they throw. No exception leaves it.
class DatabaseError : public std::runtime_error {
public:
    DatabaseError(int code, const std::string& text) : std::runtime_error(text), code_(code) {}

    [[nodiscard]] bool busy() const;
    /// Also for a table or column that is missing.
    [[nodiscard]] bool damaged() const;

private:
    int code_;
};

struct Blob {
    std::string bytes;
};

using Value = std::variant<std::monostate, std::int64_t, double, std::string, Blob>;

class Statement {
public:
    /// Starts it afresh with these parameters.
    Statement& with(const std::vector<Value>& values);
    /// The same. NaN is NULL.
    Statement& with_numbers(std::span<const double> numbers);
    /// False at the end, which also gives up its lock.
    bool step();

    /// NaN for NULL.
    [[nodiscard]] double number(int column) const;
    [[nodiscard]] std::int64_t integer(int column) const;
    /// Also of a blob. It lasts until the next step.
    [[nodiscard]] std::string_view text(int column) const;

private:
    friend class Database;
    explicit Statement(sqlite3_stmt* statement);

    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

/// A connection, for one thread at a time.
class Database {
public:
    enum class Access : std::uint8_t { read, write };

    /// The file must exist. `timeout` is for another process's lock.
    Database(const std::string& path, Access access, Duration timeout);

    void execute(const std::string& sql) const;
    [[nodiscard]] Statement prepare(const std::string& sql) const;
    /// The first column of the first row.
    [[nodiscard]] std::int64_t integer(const std::string& sql) const;
    [[nodiscard]] std::vector<std::string> columns(std::string_view table) const;
    void roll_back() const;
    /// Copies the file into memory, and closes it. What is written to it later is not seen.
    void detach() const;

private:
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

} // namespace gpuscope::store
