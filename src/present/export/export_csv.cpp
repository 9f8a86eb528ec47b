#include "base/text.hpp"
#include "present/export/export.hpp"

namespace gpuscope::exports {

Result<void> write_csv(const Excerpt& excerpt, const Table& table, Output& output) {
    output.write(join(table.columns, ",") + '\n');
    std::string line;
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
