// What is kept of how attempts ran. Texts that many share, such as a step's script, are kept once.
#include "stint/store/provenance.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "blobs.hpp"
#include "database.hpp"
#include "schema.hpp"

namespace stint::store {

Digest Store::keep_text(std::string_view text) {
  constexpr std::size_t most_remembered = 100'000;
  const Digest digest = digest_of(text);
  if (texts_kept_.size() == most_remembered) texts_kept_.clear();
  if (texts_kept_.insert(digest).second)
    database_->write("INSERT OR IGNORE INTO texts VALUES (?, ?)", digest, Blob{text});
  return digest;
}

std::string Store::keep(const graph::AsRun& as_run) {
  if (describe_run_) run_description_ = std::exchange(describe_run_, nullptr)();
  return encode(as_run, run_description_, [&](std::string_view text) {
    if (text.data() != run_description_.data()) return keep_text(text);
    // It may be long, and every attempt has it.
    if (!texts_kept_.contains(description_digest_)) description_digest_ = keep_text(text);
    return description_digest_;
  });
}

std::string Store::keep(const std::optional<std::vector<graph::Input>>& inputs) {
  if (!inputs || inputs->empty() || !inputs->front().is_in_list) return encode(inputs);
  const auto rest = std::ranges::find(*inputs, false, &graph::Input::is_in_list);
  std::vector<graph::Input> packed{
      {graph::Input::Kind::list, "", keep_text(encode(std::vector(inputs->begin(), rest)))}};
  packed.insert(packed.end(), rest, inputs->end());
  return encode(std::move(packed));
}

std::vector<graph::Input> Store::inputs_in(const graph::Input& list) {
  Query row = database_->query("SELECT text FROM texts WHERE digest = ?", list.marks);
  auto inputs = decode_inputs(row.next() ? row.text() : "");
  // Taking it for empty would hide a change in any of its files.
  if (!inputs) refuse_damaged_record();
  for (graph::Input& input : *inputs) input.is_in_list = true;
  return std::move(*inputs);
}

void Store::keep_superseded(std::string_view task, std::int64_t before) {
  database_->write(
      "UPDATE attempts SET used = coalesce(t.used, ''), result = t.result FROM tasks t WHERE t.id = ?1 AND "
      "t.version NOT NULL "
      "AND attempts.id = (SELECT max(id) FROM attempts WHERE task = ?1 AND outcome = 'ok' AND id < ?2)",
      task, before);
}

void Store::forget_unused_texts() {
  std::set<Digest> unused;
  for (Query row = database_->query("SELECT digest FROM texts"); row.next();) unused.insert(row.bits());
  for (Query row = database_->query("SELECT as_run FROM attempts"); row.next();) {
    decode_as_run(row.text(), [&](Digest digest) {
      unused.erase(digest);
      return std::string();
    });
  }
  for (Query row = database_->query("SELECT used FROM tasks UNION ALL SELECT used FROM attempts");
       row.next();) {
    for (const graph::Input& input : decode_inputs(row.text()).value_or(std::vector<graph::Input>())) {
      if (input.kind == graph::Input::Kind::list) unused.erase(input.marks);
    }
  }
  for (const Digest digest : unused) database_->write("DELETE FROM texts WHERE digest = ?", digest);
  texts_kept_.clear();
}

std::optional<Production> Provenance::of_attempt(std::int64_t id) {
  Query row =
      database_.query("SELECT" STINT_ATTEMPT_COLUMNS
                      ", a.run, a.as_run, a.result, a.id = (SELECT max(id) FROM attempts WHERE task = a.task "
                      "AND outcome = 'ok') FROM attempts a WHERE id = ?",
                      id);
  if (!row.next()) return std::nullopt;
  Production found{read_attempt(row), row.integer()};
  found.as_run = decode_as_run(row.text(), [&](Digest digest) {
    Query text = database_.query("SELECT text FROM texts WHERE digest = ?", digest);
    return text.next() ? text.text() : std::string();
  });
  found.result = row.optional_text();
  found.used = std::move(found.attempt.fingerprint.used);
  store_.unpack(found.used);
  // Those of a task's last success are in its own row.
  if (auto last = row.flag() ? store_.completion(found.attempt.task) : std::nullopt) {
    found.used = std::move(last->fingerprint.used);
    found.result = store_.result(found.attempt.task);
  }
  return found;
}

std::int64_t Provenance::maker_of(const graph::MadeFile& file, std::optional<std::int64_t> before) {
  if (file.attempt != 0 && (!before || file.attempt < *before)) return file.attempt;
  // An earlier release did not note which attempt made a file, and so the file's time has to tell.
  const double made_at = static_cast<double>(file.brief.modified_ns) / 1e9;
  Query row = database_.query(
      "SELECT id FROM attempts WHERE task = ?1 AND outcome = 'ok' AND (?2 IS NULL OR id < ?2) AND (?3 OR "
      "as_run IS NULL) "
      "ORDER BY NOT ?3 AND started_at <= ?4 + 0.02 DESC, id DESC LIMIT 1",
      file.task, before, file.attempt != 0, made_at);
  return row.next() ? row.integer() : 0;
}

std::vector<std::int64_t> Provenance::successes(std::string_view selector) {
  std::vector<std::int64_t> ids;
  // The character after `/` is `0`.
  for (Query row = database_.query(
           "SELECT id FROM attempts WHERE (task = ?1 OR (task > ?1 || '/' AND task < ?1 || '0')) "
           "AND outcome = 'ok' AND NOT is_remake ORDER BY id",
           selector);
       row.next();)
    ids.push_back(row.integer());
  return ids;
}

std::string Provenance::changer_of(std::string_view key) {
  Query row = database_.query("SELECT task FROM changes WHERE path = ?", key);
  return row.next() ? row.text() : "";
}

}  // namespace stint::store
