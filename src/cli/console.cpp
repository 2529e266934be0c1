#include "console.hpp"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "stint/base/modes.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

spdlog::level::level_enum level_of(Console::Level level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(level));
}

}  // namespace

Console::Console(Level shown) : shown_(shown), logger_(std::make_unique<spdlog::logger>("stint")) {
  const auto& screen = logger_->sinks().emplace_back(std::make_shared<spdlog::sinks::stdout_sink_st>());
  screen->set_level(level_of(shown));
  screen->set_pattern("%H:%M:%S %v");
  logger_->set_level(spdlog::level::debug);
  logger_->flush_on(spdlog::level::debug);
  logger_->set_error_handler([](const std::string&) {});
}

Console::~Console() = default;

void Console::keep_in(const std::string& path) {
  constexpr std::size_t largest_log = std::size_t{8} << 20U;
  spdlog::file_event_handlers handlers;
  handlers.after_open = [](const spdlog::filename_t& name, std::FILE* file) {
    limit_mode(::fileno(file), name);
    ::fcntl(::fileno(file), F_SETFD, FD_CLOEXEC);
  };
  try {
    const auto sink =
        std::make_shared<spdlog::sinks::rotating_file_sink_st>(path, largest_log, 1, false, handlers);
    sink->set_pattern("%Y-%m-%d %H:%M:%S %v");
    logger_->sinks().push_back(sink);
  } catch (const spdlog::spdlog_ex& error) {
    say(Level::warning, error.what());
  }
}

void Console::say(Level level, std::string_view text) {
  const std::string plain = without_paint(text);
  logger_->log(level_of(level), spdlog::string_view_t(plain.data(), plain.size()));
}

}  // namespace stint::cli
