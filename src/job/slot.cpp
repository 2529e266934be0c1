#include "slot.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "stint/protocol/codec.hpp"

namespace stint::job {
namespace {

constexpr Duration longest_wait{0.25};
constexpr Duration shortest_look{0.1};

std::string line_of(SlotReport kind, int status, const protocol::Message& message) {
  return std::string{static_cast<char>(kind), static_cast<char>(status)} + protocol::encode(message);
}

}  // namespace

std::optional<protocol::TaskSpec> Slot::next_task() {
  std::string line;
  for (std::array<char, 16384> buffer; !line.ends_with('\n');) {
    const ssize_t count = ::read(socket_.get(), buffer.data(), buffer.size());
    if (count <= 0) return std::nullopt;
    line.append(buffer.data(), static_cast<std::size_t>(count));
  }
  protocol::TaskSpec task = protocol::decode_order(line).value().task;
  if (!std::exchange(may_share_log_, task.is_brief) || !task.is_brief) {
    log_number_ = task.member;
    log_.go_to(worker_.layout.log(worker_.key, task.member));
  }
  signals_.wait(Duration(0));
  began_ = kept_up_at_ = steady_now();
  return task;
}

void Slot::report(const protocol::Ended& ended) {
  using Kind = protocol::Ended::Kind;
  unreported_.reset();
  const SlotReport kind = ended.kind == Kind::interrupted ? SlotReport::interrupted : SlotReport::ended;
  const int status = ended.kind == Kind::ok || ended.kind == Kind::not_started
                         ? 0
                         : std::max(ended.exit_status.value_or(1), 1);
  write_all(socket_, line_of(kind, status, ended), "the worker");
}

void Slot::wait(Duration longest) {
  signals_.wait(std::min(longest, longest_wait), {log_.our_end()});
  log_.relay();
  if (on_wait) on_wait();
  if (!unreported_ || steady_now() < unreported_->second) return;
  write_all(socket_, line_of(SlotReport::started, 0, unreported_->first), "the worker");
  unreported_.reset();
}

bool Slot::await(Instant deadline, const std::function<bool()>& holds) {
  while (!holds()) {
    if (must_stop() || steady_now() >= deadline) return false;
    wait(std::max(shortest_look, (steady_now() - began_) / 10));
  }
  return true;
}

void Slot::keep_up() {
  if (steady_now() - kept_up_at_ < longest_wait) return;
  wait(Duration(0));
  kept_up_at_ = steady_now();
}

std::string Slot::why_stopped() const {
  if (signals_.stop() == 0) return gave_up_;
  return signals_.stop() == SIGTERM ? "was stopped by SIGTERM" : "was stopped";
}

}  // namespace stint::job
