#pragma once

#include <ext/pb_ds/assoc_container.hpp>

#include "stint/base/hash.hpp"

namespace stint {

/// A hash table with open addressing, for an entry per task. A search touches one place in memory, where
/// std::unordered_map touches three. Entries move when it grows.
template <class Value>
using DigestMap = __gnu_pbds::gp_hash_table<Digest, Value>;

}  // namespace stint
