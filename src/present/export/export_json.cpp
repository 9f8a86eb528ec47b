#include <cassert>

#include "base/text.hpp"
#include "present/export/export.hpp"
#include "present/json/report_json.hpp"

namespace gpuscope::exports {
namespace {

Result<void> write_table(const Excerpt& excerpt, const Table& table, Output& output) {
    output.write(formatted(",\n\"{}\":[", table.key));
    const char* separator = "\n";
    Result<void> result = table.read(excerpt, output, [&](std::span<const Field> row) {
        assert(row.size() == table.columns.size());
        JsonObject object;
        for (std::size_t i = 0; i < row.size(); ++i) {
            object.add(table.columns[i], row[i]);
        }
        output.write(std::exchange(separator, ",\n"));
        output.write(object.text());
    });
    output.write("]");
    return result;
}

} // namespace

Result<void> write_json(const Excerpt& excerpt, std::span<const Table> tables, Output& output) {
    output.write("{\"schema\":1,\n\"recording\":" + facts_json(excerpt.info()));
    for (const Table& table : tables) {
        RETURN_IF_FAILED(write_table(excerpt, table, output));
    }
    output.write("}\n");
    return output.flush();
}

} // namespace gpuscope::exports
