#include <cstdint>
#include <cstdlib>

#include "stint/data/read.hpp"
#include "stint/data/toml.hpp"

namespace {

using namespace stint;

void check_places(const SourceFile& source, const data::TomlNode& node) {
  if (node.span.begin > node.span.end || node.span.end > source.text.size()) std::abort();
  if (node.scalar.is(expr::Value::Kind::text) &&
      data::source_offset(source, node.span, node.scalar.as_text().size()) > node.span.end) {
    std::abort();
  }
  for (const data::TomlNode& child : node.children) check_places(source, child);
}

}  // namespace

/// Any bytes give a value or a diagnostic, in every format.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* input, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(input), size);
  for (const char* name : {"result", "a.json", "a.jsonl", "a.csv", "a.tsv", "a.bed", "a.env", "a.yaml"}) {
    try {
      data::to_json(data::parse(bytes, name));
    } catch (const DiagnosticError& error) {
      error.render();
    }
  }
  try {
    data::to_json(data::parse(bytes, "a.csv",
                              {.skip = 1, .header = false, .totals = true, .quotes = true, .decimal = ','}));
  } catch (const DiagnosticError& error) {
    error.render();
  }
  try {
    const SourceFile source = data::decode_toml("a.toml", bytes);
    check_places(source, data::parse_toml(source));
  } catch (const DiagnosticError& error) {
    error.render();
  }
  return 0;
}
