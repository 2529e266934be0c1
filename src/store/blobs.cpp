// A blob is a row of fields: single bytes, numbers of eight bytes with the lowest first, and texts that end
// in NUL.
#include "blobs.hpp"

#include <cctype>

namespace stint::store {
namespace {

constexpr unsigned sampled_flag = 0x10;
constexpr unsigned author_shift = 5;
constexpr unsigned kind_mask = 0x0F;

struct Writer {
  template <class Small>
  void byte(Small value) {
    blob += static_cast<char>(value);
  }
  void number(std::uint64_t value) {
    for (unsigned shift = 0; shift < 64; shift += 8) byte(value >> shift);
  }
  void text(std::string_view value) { (blob += value) += '\0'; }

  std::string blob;
};

struct Reader {
  std::string_view take(std::size_t count) {
    if (count > rest.size()) refuse_damaged_record();
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }
  unsigned byte() { return static_cast<unsigned char>(take(1).front()); }
  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 8) value |= std::uint64_t{byte()} << shift;
    return value;
  }
  std::string text() {
    std::string value(take(rest.find('\0')));
    take(1);
    return value;
  }

  std::string_view rest;
};

}  // namespace

void refuse_damaged_record() {
  throw Error("a record in the state folder is damaged", "`stint clean --all` starts afresh");
}

std::string encode(const std::optional<Stamp>& stamp) {
  if (!stamp) return {};
  Writer out;
  out.byte(stamp->kind);
  for (const Stamp::Entry& entry : stamp->entries) {
    out.text(entry.name);
    out.byte(static_cast<unsigned>(entry.kind) | (entry.is_sampled ? sampled_flag : 0) |
             static_cast<unsigned>(entry.author) << author_shift);
    out.number(static_cast<std::uint64_t>(entry.size));
    out.number(entry.marks);
    out.number(entry.content);
  }
  return std::move(out.blob);
}

std::optional<Stamp> decode_stamp(std::string_view blob) {
  if (blob.empty()) return std::nullopt;
  Reader in{blob};
  Stamp stamp{static_cast<Stamp::Kind>(in.byte())};
  // Anything but a folder has one entry.
  while (!in.rest.empty() || (stamp.kind != Stamp::Kind::folder && stamp.entries.empty())) {
    std::string name = in.text();
    const unsigned flags = in.byte();
    stamp.entries.push_back({std::move(name), static_cast<Stamp::Kind>(flags & kind_mask),
                             static_cast<std::int64_t>(in.number()), in.number(), in.number(),
                             (flags & sampled_flag) != 0, static_cast<Stamp::Author>(flags >> author_shift)});
  }
  return stamp;
}

std::string encode(const std::optional<std::vector<graph::Input>>& inputs) {
  if (!inputs) return {};
  Writer out;
  out.byte(1);  // So that an empty list is not nothing.
  for (const graph::Input& input : *inputs) {
    out.byte(input.kind);
    out.text(input.name);
    out.number(input.marks);
    if (input.kind == graph::Input::Kind::made) out.number(input.content);
  }
  return std::move(out.blob);
}

std::optional<std::vector<graph::Input>> decode_inputs(std::string_view blob) {
  if (blob.empty()) return std::nullopt;
  std::vector<graph::Input> inputs;
  for (Reader in{blob.substr(1)}; !in.rest.empty();) {
    inputs.push_back({static_cast<graph::Input::Kind>(in.byte()), in.text(), in.number()});
    if (inputs.back().kind == graph::Input::Kind::made) inputs.back().content = in.number();
  }
  return inputs;
}

std::string encode(const std::vector<std::string>& texts) {
  Writer out;
  for (const std::string& text : texts) out.text(text);
  return std::move(out.blob);
}

std::vector<std::string> decode_texts(std::string_view blob) {
  std::vector<std::string> texts;
  for (Reader in{blob}; !in.rest.empty();) texts.push_back(in.text());
  return texts;
}

// Each field is a letter that says what it is, and its text. After a capital, a digest stands for the text.
std::string encode(const graph::AsRun& as_run, std::string_view run,
                   const std::function<Digest(std::string_view)>& share) {
  constexpr std::size_t shortest_shared = 16;
  // Tasks mostly differ in these, but may all have one long list or one row of a sheet.
  constexpr std::size_t shortest_shared_value = 200;
  Writer out;
  const auto field = [&](char letter, std::string_view text, std::size_t shortest) {
    const bool is_shared = text.size() >= shortest || text.find('\0') != std::string_view::npos;
    out.byte(is_shared ? std::toupper(letter) : letter);
    is_shared ? out.number(share(text)) : out.text(text);
  };
  field('r', run, shortest_shared);
  for (std::size_t i = 0; i < as_run.script.size(); ++i) {
    if (!as_run.script[i].empty())
      field('s', as_run.script[i], i % 2 == 1 ? shortest_shared : shortest_shared_value);
  }
  for (const auto& [name, value] : as_run.variables) field('v', name + '=' + value, shortest_shared_value);
  for (const auto& [name, value] : as_run.env) field('e', name + '=' + value, shortest_shared);
  for (const std::string& module : as_run.modules) field('m', module, shortest_shared);
  if (!as_run.conda.empty()) field('c', as_run.conda, shortest_shared);
  if (!as_run.container.empty()) field('i', as_run.container, shortest_shared);
  if (!as_run.result_file.empty()) field('f', as_run.result_file, shortest_shared_value);
  return std::move(out.blob);
}

std::optional<graph::AsRun> decode_as_run(std::string_view blob,
                                          const std::function<std::string(Digest)>& find) {
  if (blob.empty()) return std::nullopt;
  graph::AsRun as_run;
  const auto pair_in = [](const std::string& text) {
    return std::pair(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  };
  for (Reader in{blob}; !in.rest.empty();) {
    const auto letter = static_cast<int>(in.byte());
    std::string text = std::isupper(letter) != 0 ? find(in.number()) : in.text();
    switch (std::tolower(letter)) {
      case 'r': as_run.run = std::move(text); break;
      case 's': as_run.script.push_back(std::move(text)); break;
      case 'v': as_run.variables.push_back(pair_in(text)); break;
      case 'e': as_run.env.push_back(pair_in(text)); break;
      case 'm': as_run.modules.push_back(std::move(text)); break;
      case 'c': as_run.conda = std::move(text); break;
      case 'i': as_run.container = std::move(text); break;
      case 'f': as_run.result_file = std::move(text); break;
      default: break;
    }
  }
  return as_run;
}

}  // namespace stint::store
