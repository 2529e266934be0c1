#pragma once

#include <string_view>

namespace stint::cli {

/// What to do in place of a flag of Snakemake, Nextflow or make. Empty for any other.
std::string_view hint_for_foreign_flag(std::string_view flag);

}  // namespace stint::cli
