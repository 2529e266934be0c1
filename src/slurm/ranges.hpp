#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stint::slurm {

/// The elements in `1-3,7,10-20:5%2`. Nothing if it is malformed or has more than `most`.
std::optional<std::vector<int>> parse_elements(std::string_view text, std::size_t most);
/// Sorted elements as `1-3` and `7`.
std::vector<std::string> element_ranges(const std::vector<int>& elements);
/// The names in `n[01-03],r[1-2]g[1,5]`. Nothing if it is malformed or has more than `most`.
std::optional<std::vector<std::string>> parse_hostlist(std::string_view text, std::size_t most);
/// Splits at commas that are outside square and round brackets.
std::vector<std::string_view> split_list(std::string_view text);

}  // namespace stint::slurm
