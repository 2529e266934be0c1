#include <cstdint>
#include <cstdlib>

#include "../support/table_scope.hpp"
#include "stint/expr/units.hpp"

namespace {

template <class Use>
void expecting_only_errors(std::string_view text, Use use) {
  try {
    use();
  } catch (const stint::expr::ExprError& error) {
    if (error.span.begin > error.span.end || error.span.end > text.size()) std::abort();
  } catch (const stint::expr::Pending&) {
  } catch (const stint::expr::Skipped&) {
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace stint::expr;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  stint::testing::TableScope scope;
  expecting_only_errors(text, [&] { parse_loop(text); });
  expecting_only_errors(text, [&] { render_items(parse_template(text), scope); });
  expecting_only_errors(
      text, [&] { infer_kind(parse_expression(text), [](const Node&) { return std::nullopt; }); });
  expecting_only_errors(text, [&] {
    const Value value = evaluate(parse_expression(text), scope);
    describe(value);
    digest_of(value);
  });
  return 0;
}
