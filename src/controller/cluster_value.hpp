#pragma once

#include "stint/base/cluster.hpp"
#include "stint/expr/value.hpp"

namespace stint::controller {

/// What `cluster` stands for in expressions: the nodes and partitions that this user may use.
expr::Value cluster_value(const Cluster& cluster);

}  // namespace stint::controller
