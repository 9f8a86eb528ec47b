#include "present/export/export.hpp"

namespace gpuscope::exports {

Result<void> write_csv(const Excerpt& excerpt, const Table& table, Output& output) {
    std::string line;
    for (const std::string_view column : table.columns) {
        line.append(column) += ',';
    }
    line.back() = '\n';
    output.write(line);
    return table
        .read(excerpt, output,
              [&](std::span<const Field> row) {
                  line.clear();
                  for (const Field& value : row) {
                      append_csv(line, value);
                      line += ',';
                  }
                  line.back() = '\n';
                  output.write(line);
              })
        .and_then([&] { return output.flush(); });
}

} // namespace gpuscope::exports
