#pragma once

#include <string>
#include <string_view>

namespace stint::report {

/// Valid UTF-8 that XML allows. Other bytes, and control characters but for newline and tab, become `\xNN`.
std::string legible(std::string_view bytes);
/// Legible, and safe as XML's content or in an attribute in double quotes.
std::string escape_xml(std::string_view bytes);

}  // namespace stint::report
