#include "site_budget.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "setting_rules.hpp"
#include "stint/base/text.hpp"

namespace stint::workflow {
namespace {

using expr::Value;

struct Key {
  const char* name;
  std::optional<int> SiteBudget::*limit;
};

constexpr std::array<Key, 3> keys = {{{"calls_per_minute", &SiteBudget::calls_per_minute},
                                      {"max_jobs", &SiteBudget::max_jobs},
                                      {"local_cpus", &SiteBudget::local_cpus}}};

void read_key(const Key& key, const std::vector<const Document*>& documents, Settings& settings,
              Findings& findings) {
  Settings::Entry entry{"site", key.name, {}, "default"};
  std::optional<int>& limit = settings.site.*key.limit;
  for (const Document* document : documents) {
    const data::TomlNode* table = document->root.find("site");
    const data::TomlNode* node = table == nullptr ? nullptr : table->find(key.name);
    if (node == nullptr) continue;
    Diagnostic place = diagnose(document->source, node->span, "");
    const double number = parse_number(text_of(node->to_value())).value_or(0);
    if (number < 1 || number > 1e9 || number != std::floor(number)) {
      place.message = fmt::format("`{}` must be a whole number from 1, but is {}", key.name,
                                  expr::describe(node->to_value()));
      place.hint = "leave it out for no limit";
      findings.add(std::move(place));
    } else if (!limit || number < *limit) {
      limit = static_cast<int>(number);
      entry.value = Value::number(number);
      entry.origin = fmt::format("{}:{}", place.file, place.line);
    }
  }
  settings.entries.push_back(std::move(entry));
}

}  // namespace

void apply_site_budget(const std::vector<const Document*>& documents, Settings& settings,
                       Findings& findings) {
  std::vector<std::string> names;
  for (const Key& key : keys) {
    names.emplace_back(key.name);
    read_key(key, documents, settings, findings);
  }
  for (const Document* document : documents) {
    if (const auto* table = findings.table(*document, document->root, "site"))
      findings.refuse_unknown_keys(*document, *table, names, "[site]");
  }
  // Polls take at most half of the budget, so that a submission seldom has to wait.
  if (const auto calls = settings.site.calls_per_minute)
    settings.min_queue_check_interval = std::max(settings.min_queue_check_interval, Duration(120.0 / *calls));
}

}  // namespace stint::workflow
