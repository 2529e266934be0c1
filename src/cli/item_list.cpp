#include "item_list.hpp"

#include <fmt/core.h>

#include "stint/base/text.hpp"

// The file has the title, the workflow, the columns, the cells and an end mark, with a NUL byte between them.
namespace stint::cli {
namespace {

constexpr std::string_view end_mark = "end";

}  // namespace

expr::Table ItemList::params() const {
  expr::List items;
  for (auto cell = cells.begin(); cell != cells.end();) {
    expr::Table item;
    for (const std::string& column : columns) item.set(column, expr::Value::text(*cell++));
    items.push_back(expr::Value::table(std::move(item)));
  }
  expr::Table all;
  all.set("items", expr::Value::list(std::move(items)));
  return all;
}

void ItemList::save(const protocol::Layout& layout) const {
  std::string bytes = title + '\0' + workflow + '\0' + join(columns, " ") + '\0';
  for (const std::string& cell : cells) (bytes += cell) += '\0';
  publish_file(path_in(layout), bytes.append(end_mark), Durability::synced);
}

std::optional<ItemList> ItemList::load(const protocol::Layout& layout) {
  constexpr std::size_t other_fields = 4;
  const auto bytes = read_file(path_in(layout));
  if (!bytes) return std::nullopt;
  const std::vector<std::string_view> fields = split(*bytes, '\0');
  const bool is_whole = fields.size() >= other_fields && fields.back() == end_mark;
  const std::vector<std::string_view> names = split(is_whole ? fields[2] : "", ' ');
  if (!is_whole || (fields.size() - other_fields) % names.size() != 0) {
    throw Error(fmt::format("`{}` is damaged", display_path(path_in(layout))),
                "give the `stint each` command again; finished items are kept");
  }
  return ItemList{std::string(fields[0]),
                  std::string(fields[1]),
                  {names.begin(), names.end()},
                  {fields.begin() + 3, fields.end() - 1}};
}

}  // namespace stint::cli
