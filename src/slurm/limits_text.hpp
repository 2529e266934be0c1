#pragma once

#include <string_view>
#include <vector>

#include "stint/base/cluster.hpp"

// What sacctmgr says about associations and QOS.
namespace stint::slurm {

inline constexpr std::string_view association_columns =
    "DefaultAccount,Cluster,Account,Partition,DefaultQOS,QOS,"
    "MaxWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,GrpTRES,MaxJobs,MaxSubmit,GrpJobs,GrpSubmit";
inline constexpr std::string_view qos_columns =
    "Name,Flags,MaxWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,GrpTRES,MaxJobsPU,MaxSubmitPU,GrpJobs,GrpSubmit,"
    "MaxTRESPU,MaxTRESPA";

/// From the fields of one line, of which there must be at least four.
Association parse_association(const std::vector<std::string_view>& fields);
std::vector<Qos> parse_qos(std::string_view output);

}  // namespace stint::slurm
