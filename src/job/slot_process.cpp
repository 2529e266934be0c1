#include "slot_process.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "attempt.hpp"
#include "process_tree.hpp"
#include "stint/protocol/codec.hpp"

namespace stint::job {
namespace {

void serve(const WorkerFacts& worker, Launcher& launcher, Descriptor socket) {
  constexpr std::size_t small_result = std::size_t{64} << 10U;
  close_descriptors_but(socket.get());
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Orphans become our children, so that none escapes being measured and stopped.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  Slot slot(worker, std::move(socket));
  for (bool has_grown = true; !slot.must_stop();) {
    if (has_grown) forget_own_peak();
    const auto task = slot.next_task();
    if (!task) break;
    const protocol::Ended record = run_attempt(slot, launcher, *task);
    has_grown = record.result && record.result->size() > small_result;
    slot.report(record);
  }
  launcher.tidy();
}

}  // namespace

void close_descriptors_but(int kept) {
  for (const std::string& name : list_folder("/proc/self/fd")) {
    if (const int number = std::atoi(name.c_str()); number > STDERR_FILENO && number != kept) ::close(number);
  }
}

SlotProcess::SlotProcess(const WorkerFacts& worker, Launcher& launcher) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_system_error("start", "a task");
  socket_ = Descriptor(ends[0]);
  Descriptor other_end(ends[1]);
  pid_ = ::fork();
  if (pid_ < 0) throw_system_error("start", "a task");
  if (pid_ > 0) return;
  try {
    serve(worker, launcher, std::move(other_end));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "stint: error: %s\n", error.what());
  }
  ::_exit(0);
}

SlotProcess::~SlotProcess() {
  if (member) ::kill(pid_, SIGINT);
  socket_ = Descriptor();
  ::waitpid(pid_, nullptr, 0);
}

void SlotProcess::start(const protocol::Order& order) {
  member = order.task.member;
  try {
    write_all(socket_, protocol::encode(order), "a slot");
  } catch (const SystemError&) {
    // It has died, as `next_report` will find.
  }
}

std::optional<SlotProcess::Report> SlotProcess::next_report() {
  constexpr std::size_t head = 2;
  std::size_t end = received_.find('\n', head);
  for (std::array<char, 65536> buffer; end == std::string::npos;) {
    const ssize_t count = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    is_gone_ = count == 0 || (count < 0 && errno != EAGAIN);
    if (count <= 0) return std::nullopt;
    const std::size_t searched = std::max(head, received_.size());
    end = received_.append(buffer.data(), static_cast<std::size_t>(count)).find('\n', searched);
  }
  Report report{static_cast<SlotReport>(received_[0]), static_cast<unsigned char>(received_[1]),
                received_.substr(head, end + 1 - head)};
  received_ = received_.substr(end + 1);
  return report;
}

}  // namespace stint::job
