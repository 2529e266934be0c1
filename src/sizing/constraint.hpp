#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stint::sizing {

/// The text of sbatch's `--constraint`. As in Slurm, `&` and `|` apply from left to right.
class Constraint {
 public:
  using Features = std::vector<std::string>;

  /// Nothing if the text is malformed. Empty text admits every node.
  static std::optional<Constraint> parse(std::string_view text);

  /// `[a|b]` wants all of a job's nodes to agree, so each of its choices is a variant. At least 1.
  std::size_t variants() const { return variants_; }
  bool admits(const Features& features, std::size_t variant) const;

  /// `a*2` wants two of the job's nodes to have `a`, and asks nothing of the rest.
  struct Quota {
    std::size_t term;
    std::size_t nodes;
  };
  const std::vector<Quota>& quotas() const { return quotas_; }
  bool counts_for(const Quota& quota, const Features& features) const {
    return holds(terms_[quota.term], features, 0);
  }

 private:
  struct Term {
    std::string feature;             ///< Empty for a group.
    std::vector<std::size_t> parts;  ///< Positions in `terms_`.
    bool after_or = false;
    bool is_choice = false;
    bool is_counted = false;
  };

  std::optional<std::size_t> parse_group(std::string_view& text, std::string_view closer, int depth);
  std::optional<std::size_t> parse_operand(std::string_view& text, int depth);
  bool holds(const Term& term, const Features& features, std::size_t variant) const;

  std::vector<Term> terms_;  ///< The whole is last.
  std::vector<Quota> quotas_;
  std::size_t variants_ = 1;
};

}  // namespace stint::sizing
