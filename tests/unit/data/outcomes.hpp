#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "stint/base/diagnostic.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/expr/readings.hpp"

namespace stint::testing {

struct Case {
  std::string name;
  std::string bytes;
  std::string expected;
  std::string options = "{}";  ///< As JSON.
};

inline expr::Value read(const Case& file) {
  const expr::Value options = data::parse(file.options, "options.json");
  return data::parse(file.bytes, file.name, data::parse_options(options.as_table(), file.name));
}

/// The whole value as JSON, or the error as it is printed.
inline std::string outcome(const Case& file) {
  try {
    const expr::Value value = read(file);
    expr::require_readable(value, {});
    return data::to_json(value);
  } catch (const Error& error) {
    return error.render();
  }
}

inline void check_all(const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    INFO(each.name, " ", each.options, ": ", printable(each.bytes));
    CHECK(outcome(each) == each.expected);
  }
}

/// Each gives an error that holds the expected text.
inline void check_errors(const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    const std::string message = outcome(each);
    INFO(each.name, " ", each.options, ": ", printable(each.bytes), "\n", printable(message, 600));
    CHECK(contains(message, "error"));
    CHECK(contains(message, each.expected));
  }
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace stint::testing
