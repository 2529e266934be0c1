#pragma once

#include "item.hpp"
#include "stint/workflow/workflow.hpp"

// The step keys that need more than a conversion. keys.cpp names them.
namespace stint::workflow {

void read_script(const Item& item, Step& step);
void read_loops(const Item& item, Step& step);
void read_after(const Item& item, Step& step);
/// The outputs must have been read.
void read_temp(const Item& item, Step& step);
void read_pack(const Item& item, Step& step);
Paths read_paths(const Item& item);

// These take one entry of their table.
Let read_let(const Item& entry);
/// As `read_let`, where any text may be the name.
Let read_named_expression(const Item& entry);
void read_variable(const Item& entry, Step& step);
void read_use(const Item& entry, Step& step);

}  // namespace stint::workflow
