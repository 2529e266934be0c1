#include "stint/graph/ids.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "stint/base/files.hpp"

namespace stint::graph {
namespace {

// No other label encodes to this, and it keeps an empty label from looking like a trailing slash.
constexpr std::string_view empty_label = "%";

std::string escape(std::string_view text, std::string_view also) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte <= ' ' || byte == 0x7F || also.find(c) != std::string_view::npos) {
      encoded += fmt::format("%{:02X}", byte);
    } else {
      encoded += c;
    }
  }
  return encoded;
}

}  // namespace

std::string encode_label(std::string_view label) {
  return label.empty() ? std::string(empty_label) : escape(label, "/%");
}

std::string decode_label(std::string_view encoded) {
  std::string label;
  for (std::size_t i = 0; i < encoded.size(); ++i) {
    if (encoded[i] != '%') {
      label += encoded[i];
    } else if (i + 2 < encoded.size()) {
      unsigned byte = 0;
      std::from_chars(&encoded[i + 1], &encoded[i + 1] + 2, byte, 16);
      label += static_cast<char>(byte);
      i += 2;
    }
  }
  return label;
}

std::string normal_selector(std::string_view typed) {
  while (typed.ends_with('/')) typed.remove_suffix(1);
  return escape(typed, "");
}

bool selects(std::string_view selector, std::string_view id) {
  if (!id.starts_with(selector)) return false;
  return id.size() == selector.size() || id[selector.size()] == '/' ||
         (id[selector.size()] == '.' && selector.size() < step_of(id).size());
}

bool selects_any(const std::vector<std::string>& selectors, std::string_view id) {
  return std::any_of(selectors.begin(), selectors.end(),
                     [id](const std::string& selector) { return selects(selector, id); });
}

std::string_view step_of(std::string_view id) { return id.substr(0, id.find('/')); }

std::string path_key(std::string_view folder, std::string_view path) {
  std::string key = normal_path(path);
  if (key.starts_with("..")) key = normal_path(join_path(folder, key));
  if (!is_within(key, folder)) return key;
  return key.size() == folder.size() ? "." : key.substr(folder.size() + (folder == "/" ? 0 : 1));
}

}  // namespace stint::graph
