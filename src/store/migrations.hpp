#pragma once

#include "database.hpp"

namespace stint::store {

/// Takes the tables of an earlier version to those in schema.cpp, with their columns in the same order.
void migrate(Database& database, int version);

}  // namespace stint::store
