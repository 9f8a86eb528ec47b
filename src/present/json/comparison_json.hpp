#pragma once

#include <string>

#include "present/document/comparison_document.hpp"

namespace gpuscope {

std::string comparison_json(const Comparison& comparison, const ComparedFiles& files);

} // namespace gpuscope
