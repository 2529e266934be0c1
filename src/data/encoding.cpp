#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include "formats.hpp"
#include "stint/expr/readings.hpp"

namespace stint::data {

Input::Input(std::string_view file, std::string_view bytes) : SourceFile{std::string(file)} {
  struct {
    void Put(char c) { text += c; }
    std::string& text;
  } output{text};
  bool follows_return = false;
  const auto put = [&](bool is_valid, unsigned code) {
    has_bad_bytes_ |= !is_valid;
    if (!is_valid) {
      text += expr::replacement_character;
    } else if (!(code == '\n' && follows_return) && !(code == 0xFEFF && text.empty())) {
      rapidjson::UTF8<>::Encode(output, code == '\r' ? '\n' : code);
    }
    follows_return = is_valid && code == '\r';
  };

  text.reserve(bytes.size());
  rapidjson::MemoryStream stream(bytes.data(), bytes.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> wide(stream);
  unsigned code = 0;
  while (wide.GetType() != rapidjson::kUTF8 && (wide.Peek() != 0 || stream.Tell() < bytes.size())) {
    const bool is_valid = rapidjson::AutoUTF<unsigned>::Decode(wide, &code);
    put(is_valid && (code < 0xD800 || code > 0xDFFF), code);
  }
  // The decoder takes the bytes that follow a bad one too, and those may be separators.
  while (wide.GetType() == rapidjson::kUTF8 && !bytes.empty()) {
    stream = {bytes.data(), bytes.size()};
    const bool is_valid = rapidjson::UTF8<>::Decode(stream, &code);
    put(is_valid, code);
    bytes.remove_prefix(is_valid ? stream.Tell() : 1);
  }
}

}  // namespace stint::data
