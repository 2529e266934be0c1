#include "limits_text.hpp"

#include <fmt/core.h>

#include <array>
#include <span>

#include "words.hpp"

namespace stint::slurm {
namespace {

using Amount = JobLimit::Amount;
using Per = JobLimit::Per;

struct Rule {
  std::string_view name;
  std::optional<Amount> amount;  ///< Nothing for a list such as `cpu=4,mem=8G`.
  Per per = Per::job;
};

/// In the order of the columns. A limit on many jobs together bounds one job too.
constexpr std::array<Rule, 11> rules = {{{"MaxWall", Amount::minutes},
                                         {"MaxTRES"},
                                         {"MaxTRESPerNode", {}, Per::node},
                                         {"MaxTRESMins", {}, Per::job_times_minutes},
                                         {"GrpTRES"},
                                         {"MaxJobs", Amount::jobs},
                                         {"MaxSubmitJobs", Amount::jobs},
                                         {"GrpJobs", Amount::jobs},
                                         {"GrpSubmitJobs", Amount::jobs},
                                         {"MaxTRESPerUser"},
                                         {"MaxTRESPerAccount"}}};

std::optional<Amount> amount_named(std::string_view resource) {
  if (resource == "mem") return Amount::mem;
  if (resource == "cpu") return Amount::cpus;
  if (resource == "node") return Amount::nodes;
  return resource == "gres/gpu" ? std::optional(Amount::gpus) : std::nullopt;
}

std::optional<std::int64_t> parse_amount(Amount amount, std::string_view text) {
  std::optional<double> number = parse_digits<std::int64_t>(text);
  if (amount == Amount::minutes) {
    if (const auto duration = parse_duration(text)) number = duration->count() / 60;
  } else if (amount == Amount::mem) {
    if (const auto bytes = parse_size(text)) number = *bytes / bytes_per_mib;
  }
  return number && *number < 1e15 ? std::optional(static_cast<std::int64_t>(*number)) : std::nullopt;
}

std::vector<JobLimit> parse_limits(std::span<const std::string_view> fields, const std::string& owner) {
  std::vector<JobLimit> limits;
  for (std::size_t i = 0; i < std::min(fields.size(), rules.size()); ++i) {
    const Rule& rule = rules.at(i);
    for (const std::string_view item : split(fields[i], ',')) {
      const auto amount = rule.amount ? rule.amount : amount_named(before(item, '='));
      const auto most = amount ? parse_amount(*amount, rule.amount ? item : after(item, '=')) : std::nullopt;
      if (!most) continue;
      limits.push_back(
          {*amount, rule.per, *most, std::string(rule.name),
           fmt::format("{}{}{} of {}", rule.name, rule.amount ? '=' : ' ', printable(item), owner)});
    }
  }
  return limits;
}

}  // namespace

Association parse_association(const std::vector<std::string_view>& fields) {
  constexpr std::size_t first_limit = 6;
  Association association{std::string(fields.at(2)), std::string(fields.at(3))};
  if (fields.size() < first_limit) return association;
  // With no default, Slurm takes the only QOS that the association has, or else `normal`.
  association.default_qos = !fields[4].empty() ? fields[4] : contains(fields[5], ",") ? "normal" : fields[5];
  association.limits = parse_limits(std::span(fields).subspan(first_limit),
                                    fmt::format("account `{}`", printable(association.account)));
  return association;
}

std::vector<Qos> parse_qos(std::string_view output) {
  std::vector<Qos> all;
  for (const std::string_view line : split(output, '\n')) {
    const auto fields = split(line, '|');
    if (fields.size() < 2) continue;
    all.push_back(
        {std::string(fields[0]), contains(fields[1], "OverPartQOS"),
         parse_limits(std::span(fields).subspan(2), fmt::format("QOS `{}`", printable(fields[0])))});
  }
  return all;
}

}  // namespace stint::slurm
