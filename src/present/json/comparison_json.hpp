#pragma once

#include <string>

#include "present/document/comparison_text.hpp"

namespace gpuscope {

std::string comparison_json(const Comparison& comparison, const ComparedFiles& files);
/// Without the traces of the steps, which the page does not show and has no room for.
std::string comparison_json_for_page(Comparison comparison, const ComparedFiles& files);

} // namespace gpuscope
