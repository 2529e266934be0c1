#include "shared_reply.hpp"

namespace stint::slurm {
namespace {

constexpr Duration check_interval{0.25};
constexpr Duration longest_wait{900};

}  // namespace

SharedReply::SharedReply(Context& context, std::string name, Duration lifetime)
    : context_(context), name_(std::move(name)), claim_(name_ + ".claim"), lifetime_(lifetime) {}

std::optional<std::string> SharedReply::read_if_fresh() {
  if (context_.poll_folder().age(name_).value_or(lifetime_) >= lifetime_) return std::nullopt;
  return context_.poll_folder().read(name_);
}

std::optional<std::string> SharedReply::check() {
  const Instant now = context_.now();
  if (must_fetch_ || now < next_check_at_) return std::nullopt;
  SharedPollFolder& poll_folder = context_.poll_folder();
  auto text = read_if_fresh();
  if (!text && poll_folder.create(claim_)) {
    text = read_if_fresh();  // Another may have finished just now.
    must_fetch_ = !text;
    if (text) poll_folder.remove(claim_);
  }
  if (text || must_fetch_) {
    waiting_since_.reset();
    return text;
  }
  // A file dated in the future never ages, so our own clock sets a bound too.
  if (!waiting_since_) waiting_since_ = now;
  if (poll_folder.age(claim_) > heartbeat_timeout || now - *waiting_since_ > longest_wait) {
    poll_folder.remove(claim_);
    waiting_since_.reset();
  }
  next_check_at_ = now + check_interval;
  return std::nullopt;
}

void SharedReply::keep_alive() {
  if (!must_fetch_ || context_.now() < next_check_at_) return;
  context_.poll_folder().touch(claim_);
  next_check_at_ = context_.now() + heartbeat;
}

void SharedReply::finish(std::optional<std::string_view> text) {
  if (text) context_.poll_folder().publish(name_, *text);
  context_.poll_folder().remove(claim_);
  must_fetch_ = false;
}

}  // namespace stint::slurm
