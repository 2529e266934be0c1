#pragma once

#include <functional>
#include "stint/graph/as_run.hpp"
#include "stint/graph/history.hpp"

// Lists that are only ever read whole, and so are kept in one column. An empty blob stands for nothing.
namespace stint::store {

std::string encode(const std::optional<Stamp>& stamp);
std::string encode(const std::optional<std::vector<graph::Input>>& inputs);
std::string encode(const std::vector<std::string>& texts);

[[noreturn]] void refuse_damaged_record();

// These throw that Error for a blob that is cut short.
std::optional<Stamp> decode_stamp(std::string_view blob);
std::optional<std::vector<graph::Input>> decode_inputs(std::string_view blob);
std::vector<std::string> decode_texts(std::string_view blob);

/// `share` keeps a text elsewhere, and returns the digest by which `find` gets it back.
std::string encode(const graph::AsRun& as_run, std::string_view run,
                   const std::function<Digest(std::string_view)>& share);
std::optional<graph::AsRun> decode_as_run(std::string_view blob,
                                          const std::function<std::string(Digest)>& find);

}  // namespace stint::store
