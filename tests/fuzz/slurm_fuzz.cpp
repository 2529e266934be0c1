// Feeds arbitrary bytes to everything that reads Slurm's output. NUL bytes part the texts of a cluster.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "slurm/job_rows.hpp"
#include "slurm/replies.hpp"
#include "slurm/site_text.hpp"
#include "stint/base/text.hpp"
#include "stint/slurm/executor.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace stint;
  const std::string text(data, data + size);

  // Controllers that read a shared snapshot must see the jobs that squeue listed.
  const std::size_t rows = slurm::parse_job_rows(text).size();
  if (slurm::parse_job_rows(slurm::own_lines(text)).size() != rows) std::abort();

  for (const int status : {0, 1}) {
    const slurm::CommandResult result{{}, status, text, text};
    const auto reply =
        slurm::judge_sbatch(result, {.request = {.mem = Mebibytes(1)}, .jobs = 2}, false).reply;
    if ((reply.kind == protocol::Reply::Kind::accepted) == reply.job_id.empty()) std::abort();
    slurm::listing_failure(result);
    slurm::scancel_failure(result);
  }
  slurm::refuse_sbatch_argument(text);

  auto parts = split(text, '\0');
  parts.resize(4, text);
  const Cluster cluster = slurm::parse_cluster(
      {std::string(parts[0]), std::string(parts[1]), std::string(parts[2]), std::string(parts[3])},
      slurm::parse_config(text).value_or(slurm::SiteFacts{.enforces_associations = true}));
  for (const Node& node : cluster.nodes) {
    for (const std::uint32_t partition : node.partitions) {
      if (partition >= cluster.partitions.size()) std::abort();
    }
  }
  return 0;
}
