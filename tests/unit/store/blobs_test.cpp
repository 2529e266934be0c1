#include "store/blobs.hpp"

#include <doctest/doctest.h>

#include "stint/base/error.hpp"

using namespace stint;
using namespace stint::store;

TEST_CASE("texts come back byte for byte, and a blob that is cut short is refused") {
  const std::vector<std::string> texts{"", "a\n\xff", std::string(300, 'x')};
  const std::string blob = encode(texts);
  CHECK(decode_texts(blob) == texts);
  CHECK_THROWS_AS(decode_texts(blob.substr(0, blob.size() - 1)), Error);
}

TEST_CASE("an empty list of inputs differs from an unknown one") {
  using Inputs = std::optional<std::vector<graph::Input>>;
  CHECK(!decode_inputs(encode(Inputs())));
  CHECK(decode_inputs(encode(Inputs(std::in_place))).value().empty());
}
