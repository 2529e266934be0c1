#include "stint/slurm/commands.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/version.hpp>
#include <cerrno>
#include <csignal>
#include <map>
#include <utility>  // Asio forgets it.

#if BOOST_VERSION >= 108600
#define BOOST_PROCESS_VERSION 1
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
#else
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#endif

#include "environment.hpp"
#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/host.hpp"

namespace stint::slurm {
namespace {

namespace process = boost::process;

/// The most that is kept of each stream. squeue prints about 150 bytes for a job.
constexpr std::size_t largest_output = std::size_t{128} << 20U;

/// Gathers what a child writes to one stream.
class Capture {
 public:
  Capture() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("open", "a pipe");
    reader_ = Descriptor(ends[0]);
    // Above 2, in case this process was started with a standard stream closed.
    writer_ = Descriptor(::fcntl(Descriptor(ends[1]).get(), F_DUPFD_CLOEXEC, 3));
    if (!writer_) throw_system_error("open", "a pipe");
    ::fcntl(reader_.get(), F_SETFL, O_NONBLOCK);
    ::fcntl(reader_.get(), F_SETPIPE_SZ, 1 << 20);  // So that the child seldom waits for us to read.
  }

  int writer() const { return writer_.get(); }
  void close_writer() { writer_ = Descriptor(); }
  bool overflowed() const { return text_.size() > largest_output; }
  std::string take() { return std::move(text_); }

  void drain() {
    std::array<char, 65536> buffer;
    for (ssize_t count = 0;
         !overflowed() && (count = ::read(reader_.get(), buffer.data(), buffer.size())) > 0;) {
      text_.append(buffer.data(), static_cast<std::size_t>(count));
    }
  }

 private:
  Descriptor reader_;
  Descriptor writer_;
  std::string text_;
};

/// Detaches a child from this process's terminal signals, signal settings and descriptors.
struct Isolation : process::extend::handler {
  std::array<int, 3> streams;
  char** arguments;  ///< Boost's own list cannot hold an empty one.
  char** environment;

  template <class Launcher>
  void on_setup(Launcher& launcher) const {
    launcher.cmd_line = arguments;
    launcher.env = environment;
  }

  template <class Launcher>
  void on_exec_setup(Launcher&) const {
    constexpr int highest_usual_descriptor = 1023;
    ::setpgid(0, 0);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    ::signal(SIGPIPE, SIG_DFL);
    for (int number = 0; number < 3; ++number) {
      ::dup2(streams[number], number);
      ::fcntl(number, F_SETFD, 0);
    }
    for (int number = 3; number <= highest_usual_descriptor; ++number) ::fcntl(number, F_SETFD, FD_CLOEXEC);
  }
};

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// One running command. It is killed, with all that it started, unless it was seen to end.
class Child {
 public:
  Child(const std::string& path, std::vector<std::string> argv) {
    std::vector<std::string> entries = command_environment(argv.front());
    std::vector<char*> environment = pointers_to(entries);
    argv.front() = path;
    std::vector<char*> arguments = pointers_to(argv);
    const Descriptor nothing = open_file("/dev/null", O_RDONLY);
    process::child child(
        process::exe = path,
        Isolation{{}, {nothing.get(), out_.writer(), err_.writer()}, arguments.data(), environment.data()});
    pid_ = child.id();
    child.detach();  // Boost's ways to wait either block or take over SIGCHLD.
    out_.close_writer();
    err_.close_writer();
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { kill(); }

  void kill() const {
    if (pid_ > 0) ::kill(-pid_, SIGKILL);
  }

  std::optional<CommandResult> poll() {
    int status = 0;
    const pid_t ended = ::waitpid(pid_, &status, WNOHANG);
    out_.drain();
    err_.drain();
    const bool overflowed = out_.overflowed() || err_.overflowed();
    if (ended == 0) {
      if (overflowed) kill();
      return std::nullopt;
    }
    pid_ = 0;
    if (overflowed) return CommandResult{{}, 128 + SIGKILL, "", "it printed too much, and was stopped"};
    if (ended < 0) return CommandResult{{}, 128 + SIGKILL, "", "its exit status was lost"};
    return CommandResult{
        {}, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out_.take(), err_.take()};
  }

 private:
  Capture out_;
  Capture err_;
  pid_t pid_ = 0;
};

class ChildCommands final : public Commands {
 public:
  CommandId start(const std::vector<std::string>& argv) override {
    const CommandId id{++started_};
    const auto fail = [&](std::string why) {
      results_.push_back({id, CommandResult::not_started, "", std::move(why)});
    };
    try {
      if (const auto path = find_program(argv.front())) {
        running_[id] = std::make_unique<Child>(*path, argv);
      } else {
        fail(fmt::format("{}: command not found", argv.front()));
      }
    } catch (const std::runtime_error& error) {
      fail(fmt::format("cannot start {}: {}", argv.front(), error.what()));
    }
    return id;
  }

  std::vector<CommandResult> collect() override {
    std::erase_if(killed_, [](const auto& child) { return child->poll().has_value(); });
    std::erase_if(running_, [&](const auto& entry) {
      auto result = entry.second->poll();
      if (result) results_.emplace_back(std::move(*result)).id = entry.first;
      return result.has_value();
    });
    return std::exchange(results_, {});
  }

  void kill(CommandId id) override {
    std::erase_if(results_, [&](const CommandResult& result) { return result.id == id; });
    if (auto entry = running_.extract(id)) {
      entry.mapped()->kill();
      killed_.push_back(std::move(entry.mapped()));
    }
  }

 private:
  std::uint64_t started_ = 0;
  std::map<CommandId, std::unique_ptr<Child>> running_;
  /// Reaped later, since one that is stuck on a file server may take long to die.
  std::vector<std::unique_ptr<Child>> killed_;
  std::vector<CommandResult> results_;
};

}  // namespace

std::unique_ptr<Commands> make_commands() { return std::make_unique<ChildCommands>(); }

}  // namespace stint::slurm
