#include <cstdint>
#include <cstdlib>

#include "stint/base/text.hpp"
#include "stint/shell/mentions.hpp"
#include "stint/shell/script.hpp"

/// Any script, with a hole at each `@`, is rendered on as many lines or refused. None is run.
/// It is also searched for the files and variables that it names.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* input, std::size_t size) {
  using namespace stint;
  using expr::Value;
  const std::string_view text(reinterpret_cast<const char*>(input), size);
  if (text.find('\0') != std::string_view::npos) return 0;
  const auto literals = split(text, '@');
  const std::size_t holes = literals.size() - 1;
  const Value awkward = Value::text("it's \"$a\"\n");
  const shell::MentionFinder finder(std::vector<std::string>(literals.begin(), literals.end()));
  for (const Value& value : {Value::cell("007"), awkward, Value::list({awkward, awkward}), Value::list({}),
                             Value::list({Value::raw("'"), awkward})}) {
    finder.paths(std::vector<Value>(holes, value), [](const std::string& name) { return name; });
    finder.variables(std::vector<Value>(holes, value));
    try {
      const shell::Script script({literals.begin(), literals.end()}, std::vector<bool>(holes));
      const std::string rendered = script.render(std::vector<Value>(holes, value));
      if (split(rendered, '\n').size() != split(text, '\n').size()) std::abort();
    } catch (const shell::HoleError& error) {
      if (error.hole >= holes) std::abort();
    }
  }
  return 0;
}
