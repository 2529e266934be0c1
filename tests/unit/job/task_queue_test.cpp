#include "job/task_queue.hpp"

#include <doctest/doctest.h>

namespace stint::job {
namespace {

using protocol::Order;
using Members = std::vector<int>;

Order run(int member, int cpus = 1, std::optional<Duration> limit = {}) {
  return {.task = {.time_limit = limit, .member = member, .share = {cpus}}};
}

Members start_all(TaskQueue& queue, Duration time_left = Duration(100)) {
  Members started;
  while (const auto task = queue.start_next(time_left)) started.push_back(task->member);
  return started;
}

TEST_CASE("tasks start in order, as many as fit") {
  TaskQueue queue({.capacity = {{4}}}, {});
  for (const Order& order : {run(0, 2), run(1, 1), run(2, 2), run(3, 1)}) queue.obey(order);
  CHECK(start_all(queue) == Members{0, 1});
  queue.end(0);
  CHECK(start_all(queue) == Members{2, 3});
}

TEST_CASE("with no capacity they run in turn, and only the first that a worker is born with may lack time") {
  TaskQueue queue({}, {run(0, 1, Duration(200)).task, run(1, 1, Duration(200)).task, run(2).task});
  CHECK(start_all(queue) == Members{0});
  queue.end(0);
  CHECK(start_all(queue) == Members{2});
  CHECK(queue.take_given_back() == Members{1});
}

TEST_CASE("an order to give a task back is answered unless the task runs") {
  TaskQueue queue({}, {run(0).task, run(1).task});
  start_all(queue);
  for (const int member : {0, 1, 9}) CHECK_FALSE(queue.obey({Order::Kind::withdraw, {.member = member}}));
  CHECK(queue.take_given_back() == Members{1, 9});
  CHECK(queue.obey({Order::Kind::cancel, {.member = 0}}));
  queue.close();
  queue.obey(run(2));
  CHECK(queue.take_given_back().empty());
  queue.end(0);
  CHECK(queue.take_given_back() == Members{2});
}

}  // namespace
}  // namespace stint::job
