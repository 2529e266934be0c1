#include "shared_text.hpp"

namespace stint::slurm {
namespace {

constexpr Duration look_pause{0.25};
constexpr Duration heartbeat{1};
/// A controller that has not touched its claim for this long is dead or stopped.
constexpr Duration holder_patience{5};
constexpr Duration longest_wait{900};

}  // namespace

SharedText::SharedText(Context& context, std::string name, Duration lifetime)
    : context_(context), name_(std::move(name)), claim_(name_ + ".claim"), lifetime_(lifetime) {}

std::optional<std::string> SharedText::read_if_young() {
  if (context_.board().age(name_).value_or(lifetime_) >= lifetime_) return std::nullopt;
  return context_.board().read(name_);
}

std::optional<std::string> SharedText::look() {
  const Instant now = context_.now();
  if (is_ours_ || now < next_visit_at_) return std::nullopt;
  Board& board = context_.board();
  auto text = read_if_young();
  if (!text && board.create(claim_)) {
    text = read_if_young();  // Another may have finished just now.
    is_ours_ = !text;
    if (text) board.remove(claim_);
  }
  if (text || is_ours_) {
    waiting_since_.reset();
    return text;
  }
  // A file dated in the future never ages, so our own clock sets a bound too.
  if (!waiting_since_) waiting_since_ = now;
  if (board.age(claim_) > holder_patience || now - *waiting_since_ > longest_wait) {
    board.remove(claim_);
    waiting_since_.reset();
  }
  next_visit_at_ = now + look_pause;
  return std::nullopt;
}

void SharedText::keep_alive() {
  if (!is_ours_ || context_.now() < next_visit_at_) return;
  context_.board().touch(claim_);
  next_visit_at_ = context_.now() + heartbeat;
}

void SharedText::finish(std::optional<std::string_view> text) {
  if (text) context_.board().publish(name_, *text);
  context_.board().remove(claim_);
  is_ours_ = false;
}

}  // namespace stint::slurm
