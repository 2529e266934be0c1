#pragma once

#include "stint/graph/history.hpp"

// Lists that are only ever read whole, and so are kept in one column. An empty blob stands for nothing.
namespace stint::store {

std::string encode(const std::optional<Stamp>& stamp);
std::string encode(const std::optional<std::vector<graph::Input>>& inputs);
std::string encode(const std::vector<std::string>& texts);

// These throw Error for a blob that is cut short.
std::optional<Stamp> decode_stamp(std::string_view blob);
std::optional<std::vector<graph::Input>> decode_inputs(std::string_view blob);
std::vector<std::string> decode_texts(std::string_view blob);

}  // namespace stint::store
