#pragma once

// Documents for the page. web/src/document/blocks.ts has the types. They are not a contract.

#include "diagnosis/diagnosis.hpp"
#include "present/document/blocks.hpp"
#include "present/json/json_values.hpp"
#include "present/wording/line_words.hpp"

namespace gpuscope {
namespace doc {

// The JSON library finds these by their names.
void to_json(json::Json& out, const Section& section);
void to_json(json::Json& out, const Document& document);

} // namespace doc

/// What the page's Diagnosis card chooses from: the job's verdict, each GPU's, and the findings.
json::Json diagnosis_blocks_json(const Diagnosis& diagnosis, Instant start, const FileNames& names = {});

} // namespace gpuscope
