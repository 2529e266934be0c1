#include "stint/protocol/codec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <type_traits>

#include "stint/base/text.hpp"

namespace stint::protocol {
namespace {

using Json = nlohmann::json;

/// A field or cell that a record need not have, such as one that version 1 lacks. It then keeps its default,
/// which for a text, list or flag must be empty or false.
template <class T>
struct Omissible {
  T& value;
};
template <class T>
Omissible<T> omissible(T& value) {
  return {value};
}

// Each record lists its fields once, for both directions.

void fields(auto& field, WorkerSettings& settings) {
  field("folder", settings.folder);
  field("file_wait", settings.file_wait);
  field("time_limit", settings.time_limit);
  field("idle", omissible(settings.idle));
  field("capacity", omissible(settings.capacity));
  field("gpus", omissible(settings.gpus));
  field("uses_grant", omissible(settings.uses_grant));
  field("beats", omissible(settings.beats));
}

void fields(auto& field, ManifestHead& head) {
  fields(field, head.settings);
  field("ends", head.ends);
}

void fields(auto& field, Sharing& sharing) {
  field("pooled", omissible(sharing.memory));
  field("gpu", omissible(sharing.gpu));
}

void fields(auto& field, TaskSpec& task) {
  field("id", task.id);
  field("script", task.script);
  field("env", omissible(task.env));
  field("inputs", omissible(task.inputs));
  field("outputs", omissible(task.outputs));
  field("result_path", task.result_path);
  field("keep_outputs", omissible(task.keep_outputs));
  field("time_limit", task.time_limit);
  field("modules", omissible(task.modules));
  field("conda", omissible(task.conda));
  field("container", omissible(task.container));
  field("image_address", omissible(task.image_address));
  field("watched", omissible(task.watched));
  field("can_resume", omissible(task.can_resume));
  field("cache", omissible(task.cache));
  field("background_output", omissible(task.background_output));
  field("member", omissible(task.member));
  field("share", omissible(task.share));
  field("is_brief", omissible(task.is_brief));
  field("starts_steps", omissible(task.starts_steps));
  field("ends_with_any_rank", omissible(task.ends_with_any_rank));
  fields(field, task.sharing);
}

void fields(auto& field, Order& order) {
  field("order", order.kind);
  order.kind == Order::Kind::run ? fields(field, order.task) : field("member", order.task.member);
}

void fields(auto& field, JobKey& job) {
  field("token", job.token);
  field("element", job.element);
}

void fields(auto& field, Started& started) {
  fields(field, started.job);
  field("member", started.member);
  field("job_id", started.job_id);
  field("host", started.host);
  field("started_at", started.started_at);
  field("log_begin", started.log_begin);
  field("moved", omissible(started.moved));
  field("log", omissible(started.log));
  field("partition", omissible(started.partition));
}

void fields(auto& field, Ended& ended) {
  fields(field, ended.job);
  field("member", ended.member);
  field("kind", ended.kind);
  field("exit_status", ended.exit_status);
  field("cause", ended.cause);
  field("job_id", ended.job_id);
  field("host", ended.host);
  field("started_at", ended.measurement.started_at);
  field("wall", ended.measurement.wall);
  field("cpu", ended.measurement.cpu);
  field("peak_bytes", ended.measurement.peak_bytes);
  field("result", ended.result);
  field("outputs", ended.outputs);
  field("log_begin", ended.log_begin);
  field("log_end", ended.log_end);
  field("may_be_own_failure", ended.may_be_own_failure);
  field("seen", omissible(ended.seen));
  field("contents", omissible(ended.contents));
  field("cache", omissible(ended.cache));
  field("cache_note", omissible(ended.cache_note));
  field("moved", omissible(ended.moved));
  field("log", omissible(ended.log));
  field("partition", omissible(ended.partition));
  field("gpu", omissible(ended.measurement.gpu));
  field("gpu_trouble", omissible(ended.gpu_trouble));
}

void fields(auto& field, WorkerStarted& worker) {
  fields(field, worker.job);
  field("job_id", worker.job_id);
  field("host", worker.host);
  field("started_at", worker.started_at);
  field("time_limit", worker.time_limit);
  field("capacity", worker.capacity);
  field("gpus", omissible(worker.gpus));
}

void fields(auto& field, WorkerEnded& worker) {
  fields(field, worker.job);
  field("ended_at", worker.ended_at);
}

void fields(auto& field, CancelRequest& request) {
  field("selectors", request.selectors);
  field("skips", omissible(request.skips));
}

void fields(auto& field, LimitRequest& request) {
  field("name", request.limit);
  field("amount", request.amount);
}

// Small values are rows without names, since one task may have 100,000 of them.

auto row(FileStamp& stamp) { return std::tie(stamp.size, stamp.modified_ns, stamp.is_folder); }
auto row(Resources& resources) { return std::tie(resources.cpus, resources.mem, resources.gpus); }
auto row(ExpectedUse& use) { return std::tie(use.mean, use.deviation, use.request); }
auto row(PooledMemory& claim) { return std::tie(claim.use, claim.is_reserved, claim.most, claim.pool); }
auto row(GpuShare& gpu) {
  return std::tie(gpu.is_shared, gpu.fraction, gpu.mem, gpu.type_mem, gpu.kind, gpu.devices);
}
auto row(Gpu& gpu) { return std::tie(gpu.room, gpu.is_exclusive); }
auto row(GpuUse& use) { return std::tie(use.peak, use.busy, use.device_mem); }
auto row(InputSpec& input) { return std::tie(input.path, input.required, input.stamp); }
auto row(OutputSpec& output) {
  return std::tuple_cat(
      std::tie(output.path, output.replace),
      std::tuple(omissible(output.marks), omissible(output.content), omissible(output.is_unfinished),
                 omissible(output.is_temp), omissible(output.old_marks), omissible(output.failed_marks)));
}
auto row(WatchSpec& watch) {
  return std::tie(watch.path, watch.marks, watch.content, watch.wants_content, watch.is_folder,
                  watch.is_made);
}
auto row(CacheInput& input) {
  return std::tie(input.path, input.kind, input.is_known, input.wants_whole, input.alias);
}
auto row(CacheSpec& spec) {
  return std::tie(spec.store, spec.recipe, spec.inputs, spec.hidden_paths, spec.mode);
}
auto row(Stamp::Entry& entry) {
  return std::tie(entry.name, entry.kind, entry.size, entry.marks, entry.content, entry.is_sampled);
}
auto row(Stamp& stamp) { return std::tie(stamp.kind, stamp.entries); }
auto row(LinkTarget& target) { return std::tie(target.path, target.marks); }
auto row(MadeFile& file) {
  return std::tuple_cat(
      std::tie(file.path, file.stamp),
      std::tuple(omissible(file.made), omissible(file.link_targets), omissible(file.is_doubtful)));
}
auto row(SeenFile& file) {
  return std::tie(file.path, file.before, file.after, file.size_after, file.start_after);
}
auto row(KnownContent& known) { return std::tie(known.marks, known.content); }
auto row(MovedFile& file) { return std::tie(file.path, file.new_path, file.why, file.marks); }
auto row(std::pair<std::string, std::string>& pair) { return std::tie(pair.first, pair.second); }

// In the order of Ended::Kind and of Message.
constexpr std::array<std::string_view, 11> kind_names = {
    "ok",   "error",   "out_of_memory", "timeout",    "interrupted", "not_started", "stopped_on_notice",
    "lost", "evicted", "gpu_too_small", "gpu_crowded"};
constexpr std::array<std::string_view, 6> message_names = {"started", "ended",          "cancel",
                                                           "limit",   "worker_started", "worker_ended"};

template <std::size_t Count>
std::size_t position_of(const Json& name, const std::array<std::string_view, Count>& names) {
  const auto& text = name.get_ref<const std::string&>();
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) throw std::invalid_argument(fmt::format("`{}` is unknown", printable(text)));
  return static_cast<std::size_t>(found - names.begin());
}

bool is_utf8(const std::string& text) {
  if (std::all_of(text.begin(), text.end(), [](unsigned char byte) { return byte < 0x80; })) return true;
  try {
    return !Json(text).dump().empty();
  } catch (const Json::type_error&) {
    return false;
  }
}

/// JSON strings must be UTF-8, so other bytes are written as `{"hex": "ff00"}`.
Json pack_bytes(const std::string& bytes) {
  if (is_utf8(bytes)) return bytes;
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : bytes) hex += {digits[byte >> 4U], digits[byte & 15U]};
  return Json::object({{"hex", std::move(hex)}});
}

std::string unpack_bytes(const Json& json) {
  if (!json.is_object()) return json.get<std::string>();
  const auto& hex = json.at("hex").get_ref<const std::string&>();
  std::string bytes;
  for (std::size_t i = 0; i + 1 < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <class T>
concept List = std::is_same_v<T, std::vector<typename T::value_type>>;

template <class T>
concept OmissibleField = std::is_same_v<T, Omissible<std::remove_reference_t<decltype(T::value)>>>;
template <class T>
concept Number = std::is_arithmetic_v<T> || std::is_same_v<T, Stamp::Kind> || std::is_same_v<T, Aside> ||
    std::is_same_v<T, Order::Kind> || std::is_same_v<T, CacheInput::Kind> ||
    std::is_same_v<T, CacheSpec::Mode> || std::is_same_v<T, CacheOutcome>;

template <class T>
Json pack(T& value) {
  if constexpr (Number<T>) {
    return value;
  } else if constexpr (OmissibleField<T>) {
    return pack(value.value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return pack_bytes(value);
  } else if constexpr (std::is_same_v<T, Duration> || std::is_same_v<T, Mebibytes>) {
    return value.count();
  } else if constexpr (std::is_same_v<T, LimitId>) {
    return value.key();
  } else if constexpr (std::is_same_v<T, Token>) {
    return value.text();
  } else if constexpr (std::is_same_v<T, Ended::Kind>) {
    return kind_names.at(static_cast<std::size_t>(value));
  } else if constexpr (Optional<T>) {
    return value ? pack(*value) : Json();
  } else {
    Json items = Json::array();
    if constexpr (List<T>) {
      for (auto& item : value) items.push_back(pack(item));
    } else {
      std::apply([&](auto&&... cells) { (items.push_back(pack(cells)), ...); }, row(value));
    }
    return items;
  }
}

template <class T>
void unpack(const Json& json, T& value);

template <class T>
void unpack_cell(const Json& cells, std::size_t position, T& value) {
  if constexpr (OmissibleField<T>) {
    if (position < cells.size()) unpack(cells.at(position), value.value);
  } else {
    unpack(cells.at(position), value);
  }
}

template <class T>
void unpack(const Json& json, T& value) {
  if constexpr (Number<T>) {
    value = json.get<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = unpack_bytes(json);
  } else if constexpr (std::is_same_v<T, Duration> || std::is_same_v<T, Mebibytes>) {
    value = T(json.get<decltype(value.count())>());
  } else if constexpr (std::is_same_v<T, LimitId>) {
    value = LimitId::from_key(json.get<std::string>());
  } else if constexpr (std::is_same_v<T, Token>) {
    const auto token = Token::parse(json.get<std::string>());
    if (!token) throw std::invalid_argument("its token is malformed");
    value = *token;
  } else if constexpr (std::is_same_v<T, Ended::Kind>) {
    value = static_cast<Ended::Kind>(position_of(json, kind_names));
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) unpack(json, value.emplace());
  } else if constexpr (List<T>) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) unpack(item, value.emplace_back());
  } else {
    std::size_t next = 0;
    std::apply([&](auto&&... cells) { (unpack_cell(json, next++, cells), ...); }, row(value));
  }
}

template <class T>
bool is_blank(const T& value) {
  if constexpr (Optional<T> || std::is_same_v<T, bool>) {
    return !value;
  } else if constexpr (List<T> || std::is_same_v<T, std::string>) {
    return value.empty();
  } else {
    return false;
  }
}

template <class Record>
std::string line_of(const Record& record, Json object = Json::object()) {
  auto write = [&]<class T>(const char* name, T&& value) {
    if constexpr (OmissibleField<T>) {
      if (is_blank(value.value)) return;
    }
    object[name] = pack(value);
  };
  fields(write, const_cast<Record&>(record));  // Writing changes nothing.
  return object.dump() + '\n';
}

template <class Record>
Record record_of(const Json& object) {
  Record record;
  auto read = [&]<class T>(const char* name, T&& value) {
    if constexpr (OmissibleField<T>) {
      if (object.contains(name)) unpack(object.at(name), value.value);
    } else {
      unpack(object.at(name), value);
    }
  };
  fields(read, record);
  return record;
}

void check_version(const Json& object, int newest, std::string_view source) {
  const auto version = object.at("version").get<std::int64_t>();
  if (version <= newest) return;
  throw NewerFormat(fmt::format("`{}` has format version {}, and this stint reads up to version {}", source,
                                version, newest),
                    "use the newer stint that wrote it");
}

void for_each_line(std::string_view lines, std::string_view source, const auto& use) {
  const auto damaged = [&](std::string_view why) {
    return Error(fmt::format("`{}` is damaged: {}", source, printable(why)));
  };
  if (!lines.ends_with('\n')) throw damaged("it is cut short");
  lines.remove_suffix(1);
  try {
    for (const std::string_view line : split(lines, '\n')) use(Json::parse(line));
  } catch (const Json::exception& error) {
    throw damaged(error.what());
  } catch (const std::invalid_argument& error) {
    throw damaged(error.what());
  }
}

}  // namespace

std::string encode(const Manifest& manifest) {
  ManifestHead head{manifest.settings, {}};
  std::string body;
  for (const auto& tasks : manifest.jobs) {
    for (const TaskSpec& task : tasks) body += line_of(task);
    head.ends.push_back(static_cast<std::int64_t>(body.size()));
  }
  return line_of(head, Json::object({{"version", manifest_version}})) + body;
}

ManifestHead decode_head(std::string_view line, std::string_view source) {
  ManifestHead head;
  for_each_line(line, source, [&](const Json& object) {
    check_version(object, manifest_version, source);
    head = record_of<ManifestHead>(object);
  });
  return head;
}

std::vector<TaskSpec> decode_tasks(std::string_view lines, std::string_view source) {
  std::vector<TaskSpec> tasks;
  for_each_line(lines, source, [&](const Json& object) {
    tasks.push_back(record_of<TaskSpec>(object));
    tasks.back().member = static_cast<int>(tasks.size()) - 1;
  });
  return tasks;
}

std::string encode(const Order& order) { return line_of(order); }

std::optional<Order> decode_order(std::string_view line) {
  const Json object = Json::parse(line, nullptr, false);
  return object.is_object() ? std::optional(record_of<Order>(object)) : std::nullopt;
}

std::string encode(const Sharing& sharing) { return line_of(sharing); }

Sharing decode_sharing(std::string_view line) {
  Sharing sharing;
  for_each_line(line, "an attempt's record",
                [&](const Json& object) { sharing = record_of<Sharing>(object); });
  return sharing;
}

std::string encode(const Message& message) {
  const Json label =
      Json::object({{"version", message_version}, {"type", message_names.at(message.index())}});
  return std::visit([&](const auto& record) { return line_of(record, label); }, message);
}

std::vector<Message> decode_messages(std::string_view lines, std::string_view source) {
  std::vector<Message> messages;
  for_each_line(lines, source, [&](const Json& object) {
    check_version(object, message_version, source);
    switch (position_of(object.at("type"), message_names)) {
      case 0: messages.emplace_back(record_of<Started>(object)); break;
      case 1: messages.emplace_back(record_of<Ended>(object)); break;
      case 2: messages.emplace_back(record_of<CancelRequest>(object)); break;
      case 3: messages.emplace_back(record_of<LimitRequest>(object)); break;
      case 4: messages.emplace_back(record_of<WorkerStarted>(object)); break;
      default: messages.emplace_back(record_of<WorkerEnded>(object));
    }
  });
  return messages;
}

}  // namespace stint::protocol
