#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cmath>

#include "formats.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"

namespace stint::data {
namespace {

/// A RapidJSON stream that hands on its text in pieces.
struct PieceStream {
  using Ch = char;
  static constexpr std::size_t piece_size = 1 << 16;

  const std::function<void(std::string_view)>& use_piece;
  std::string piece;

  void Put(char c) {
    piece += c;
    if (piece.size() == piece_size) Flush();
  }
  void Flush() {
    use_piece(piece);
    piece.clear();
  }
};

bool is_number_or_boolean(const Value& value) {
  if (!value.is_cell() || value.reading() != nullptr) return false;
  const std::string& cell = value.as_text();
  const auto number = parse_number(cell);
  if (value.form() == Value::Form::literal || cell == "true" || cell == "false") return true;
  const bool ends_in_zero = cell.ends_with(".0") && cell.find_first_of(".e") == cell.size() - 2;
  return number && format_number(*number) == cell.substr(0, cell.size() - (ends_in_zero ? 2 : 0));
}

// RapidJSON passes on bytes that are not UTF-8, as some paths have, where other libraries refuse them.
template <class Stream>
void write(rapidjson::Writer<Stream>& out, const Value& value, bool keeps_nan) {
  const auto bare = [&](std::string_view text) { out.RawValue(text.data(), text.size(), {}); };
  const auto quoted = [&](std::string_view text) { out.String(text.data(), unsigned(text.size())); };
  switch (value.kind()) {
    case Value::Kind::missing: return bare("null");
    case Value::Kind::boolean: return bare(*scalar_text(value));
    case Value::Kind::number:
      if (std::isinf(value.amount()) && keeps_nan) return bare(value.amount() > 0 ? "Infinity" : "-Infinity");
      return bare(std::isfinite(value.amount()) || keeps_nan ? *scalar_text(value) : "null");
    case Value::Kind::size:
    case Value::Kind::duration: return write(out, Value::number(value.amount()), keeps_nan);
    case Value::Kind::text:
      return is_number_or_boolean(value) ? bare(to_lower(value.as_text())) : quoted(value.as_text());
    case Value::Kind::list:
      out.StartArray();
      for (const Value& item : value.as_list()) write(out, item, keeps_nan);
      out.EndArray();
      return;
    case Value::Kind::table:
      out.StartObject();
      for (const auto& [name, field] : value.as_table()) {
        quoted(name);
        write(out, field, keeps_nan);
      }
      out.EndObject();
      return;
    case Value::Kind::object: return write(out, value.as_object().contents(), keeps_nan);
  }
}

}  // namespace

std::string to_json(const Value& value, bool keeps_nan) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer> out(buffer);
  write(out, value, keeps_nan);
  return {buffer.GetString(), buffer.GetSize()};
}

void write_json(const Value& value, const std::function<void(std::string_view)>& use_piece) {
  PieceStream stream{use_piece};
  rapidjson::Writer<PieceStream> out(stream);
  write(out, value, false);
  stream.Flush();
}

}  // namespace stint::data
