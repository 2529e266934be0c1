#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The tables and keys of workflow and configuration files. src/workflow/keys.cpp lists them once, for the
// reader, the flags, the completions, the JSON Schema and the manual.
namespace stint::workflow {

/// What a key takes.
struct ValueType {
  std::string words;      ///< As the manual says it, such as `template or list`.
  std::string schema;     ///< As a JSON Schema.
  std::string_view unit;  ///< What `stint config` writes after the number.
  std::vector<std::string> choices;
  bool is_merged = false;  ///< A table, to which [defaults] adds its own entries.
};

struct KeyOptions {
  std::string_view fallback;  ///< The default, as it would be typed. Empty if there is none.
  /// Set if the key has a flag and a variable. It names the value in `--help`, and is empty for a switch.
  std::optional<std::string_view> flag;
  std::string_view other_variable;  ///< Read as well as the STINT_ one.
  bool is_for_site = false;         ///< Only the site's file sets it.
  bool stays_in_file = false;       ///< In [defaults], it does not reach the steps of a part.
};

struct Key : KeyOptions {
  std::string_view name;
  ValueType type;
  /// Sentences in Markdown, with links from docs/. The first is the flag's help.
  std::string_view help;
};

struct Table {
  enum class Files { workflow, any, site };

  std::string_view name;
  std::string_view help;
  Files files;  ///< Those in which it may stand.
  std::vector<Key> keys;
  /// Set if it holds tables such as `[steps.NAME]`, which have the keys. It is the word for one of them.
  std::string_view entry;
  /// Set if the user may make up further keys.
  std::optional<ValueType> other_keys;

  /// `[slurm]` or `[steps.NAME]`.
  std::string heading() const;
  std::vector<std::string> key_names() const;
  /// Null if there is none.
  const Key* find(std::string_view key) const;
};

const std::vector<Table>& tables();
/// It must exist.
const Table& table_named(std::string_view name);

/// `--file-wait` for `file_wait`.
std::string flag_of(std::string_view key);
/// `STINT_FILE_WAIT` for `file_wait`.
std::string variable_of(std::string_view key);

}  // namespace stint::workflow
