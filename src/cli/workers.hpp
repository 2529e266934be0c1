#pragma once

#include "stint/expr/value.hpp"
#include "stint/store/archive.hpp"

// What the commands say of workers.
namespace stint::cli {

/// One line, on how many there are and how much of them was used. Empty if there are none.
std::string describe(const std::vector<store::WorkerRecord>& workers, double now);
/// A row for each that has not ended.
std::string list_live(const std::vector<store::WorkerRecord>& workers, double now);
expr::Value as_json(const std::vector<store::WorkerRecord>& workers, double now);

}  // namespace stint::cli
