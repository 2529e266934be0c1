#pragma once

#include "formats.hpp"

// Checks and messages that work on TOML's text, without the parser.
namespace stint::data {

/// Just past the closing quote of the string that opens at `begin`, or where that quote is missing.
std::size_t end_of_string(std::string_view text, std::size_t begin);
/// Refuses text that toml++ cannot safely be given. `text` has the same positions as the source.
void screen_toml(const SourceFile& source, std::string_view text);
/// Refuses bytes that are not Unicode, unless they are in a comment.
void refuse_garbled(const Input& input);

/// Turns the no-break spaces that web pages put between keys and values into spaces, in the same columns.
std::string with_plain_blanks(std::string_view text);
/// The parser's complaint, put in the user's terms if it is one of the usual mistakes.
Diagnostic explain_toml_error(const SourceFile& source, std::size_t offset, std::string_view complaint);

}  // namespace stint::data
