#pragma once

#include "item.hpp"
#include "stint/workflow/workflow.hpp"

// A worker serves many tasks, so the keys of `[workers.NAME]` take plain values and no expressions.
namespace stint::workflow {

/// In bytes or seconds. It must be more than zero.
double plain_amount(const Item& item, expr::Value::Kind kind);
std::string plain_text(const Item& item);
/// A step's `workers`.
void read_workers_name(const Item& item, Step& step);

}  // namespace stint::workflow
