#include <fmt/core.h>

#include "reference.hpp"
#include "stint/base/files.hpp"

int main(int argc, char** argv) {
  using namespace stint;
  try {
    if (argc != 3) throw Error("usage: write_reference schema|PAGE OUTPUT");
    const std::string source = argv[1];
    const auto page = source == "schema" ? cli::workflow_schema() : read_file(source);
    if (!page) throw Error(fmt::format("there is no page `{}`", source));
    publish_file(argv[2], source == "schema" ? *page : cli::fill_page(*page, source.ends_with(".md")),
                 Durability::cached);
    return 0;
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n", error.render());
    return 1;
  }
}
