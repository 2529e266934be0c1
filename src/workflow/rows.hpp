#pragma once

#include <functional>

#include "item.hpp"
#include "parts.hpp"
#include "stint/workflow/keys.hpp"
#include "stint/workflow/workflow.hpp"

// The rows of keys.cpp, which pair each key with the code that reads it.
namespace stint::workflow {

template <class Read>
struct Reader {
  ValueType type;
  std::function<Read> read;
};

template <class Read>
struct Row : Key {
  Row(std::string_view key, Reader<Read> reader, std::string_view text, KeyOptions options = {})
      : Key{options, key, std::move(reader.type), text}, read(std::move(reader.read)) {}

  std::function<Read> read;
};

/// Reads a value in a file into a Step, or into the struct of another table. Throws ExprError.
template <class Target>
using ReadItem = void(const Item&, Target&);
template <class Target>
using Rows = std::vector<Row<ReadItem<Target>>>;

/// Stores a setting, and returns it as it was understood. Throws Error or WrongValue.
using ReadSetting = expr::Value(const expr::Value&, Settings&);
using SettingRows = std::vector<Row<ReadSetting>>;

const Rows<Step>& step_rows();
const Rows<WorkerTable>& worker_rows();
const Rows<UseTable>& use_rows();
/// Empty for a table that holds no settings.
const SettingRows& setting_rows(std::string_view table);

/// Reads each key that `values` has into `target`, in the order of the rows.
template <class Target>
void read_rows(const Rows<Target>& rows, const KeyValues& values, Target& target) {
  for (const auto& row : rows) values.read(row, [&](const Item& item) { row.read(item, target); });
}

}  // namespace stint::workflow
