#include "stint/protocol/file_spool.hpp"

#include <doctest/doctest.h>

#include <random>
#include <thread>

#include "stint/base/text.hpp"
#include "stint/protocol/codec.hpp"
#include "stint/protocol/job_files.hpp"
#include "stint/protocol/outbox.hpp"
#include "support/scratch_folder.hpp"

using namespace stint;
using namespace stint::protocol;

namespace {

struct Site {
  testing::ScratchFolder scratch;
  Layout layout{scratch / "state"};
  FileSpool spool{layout, Duration(3600)};
  JobKey key{Token{0xabc}, 0};
  JobFiles files{layout, key};
  Claim claim{{"812", 0}, ProcessIdentity::current()};

  Site() { spool.open({key.token, {"/work"}, {{{.id = "a"}}, {{.id = "b"}, {.id = "c"}}}}); }
  void put_in_inbox(std::string_view name, std::string_view text) const {
    publish_file(join_path(layout.inbox(), name), text, Durability::cached);
  }
};

}  // namespace

TEST_CASE("a token is exactly sixteen hex digits") {
  CHECK(Token::parse(Token{~0ULL}.text()) == Token{~0ULL});
  for (const char* text : {"", "abc", "000000000000000g", "-000000000000001", "00000000000000001"}) {
    CHECK_FALSE(Token::parse(text));
  }
}

TEST_CASE("any bytes survive in a message") {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string bytes = round % 2 == 0 ? "é\n\"\\" : "";
    for (auto left = random() % 6; left > 0; --left) bytes += static_cast<char>(random());
    const Ended sent{.cause = bytes, .result = bytes, .outputs = {{bytes, {1, (1LL << 62) + 1, true}}}};
    const auto got = std::get<Ended>(decode_messages(encode(sent), "report").at(0));
    CHECK(got.result == bytes);
    CHECK(got.outputs.at(0).path == bytes);
    CHECK(got.outputs.at(0).stamp == sent.outputs[0].stamp);
  }
}

TEST_CASE("a version 1 record stays readable") {
  const auto got = std::get<Ended>(
      decode_messages(
          R"({"version":1,"type":"ended","token":"00000000000000ff","element":3,"member":2,)"
          R"("kind":"timeout","exit_status":143,"cause":{"hex":"ff41"},"job_id":"8_3","host":"n1",)"
          R"("started_at":5.5,"wall":2,"cpu":1.5,"peak_bytes":null,"result":null,)"
          R"("outputs":[["a",[1,2,false]]],"log_begin":4,"log_end":9,"may_be_own_failure":false,"awaits_next":true,"new":1})"
          "\n",
          "report")
          .at(0));
  CHECK(got.job == JobKey{Token{255}, 3});
  CHECK(got.kind == Ended::Kind::timeout);
  CHECK(got.cause ==
        "\xff"
        "A");
  CHECK(got.measurement.cpu == Duration(1.5));
  CHECK_FALSE(got.measurement.peak_bytes);
  CHECK(got.log_end == 9);
}

TEST_CASE_FIXTURE(Site, "a job reads its own members, even if another's are damaged") {
  const TaskSpec task{.id = "t",
                      .script = "echo\n\xfe",
                      .env = {{"A", "b"}},
                      .inputs = {{"in", FileStamp{3, 4}, false}},
                      .outputs = {{"out", true}},
                      .time_limit = Duration(2.5),
                      .modules = {"gcc"}};
  Manifest manifest{key.token, {"/work"}, std::vector<std::vector<TaskSpec>>(5000, {{.id = "first"}})};
  manifest.jobs.back() = {task, task};
  std::string text = encode(manifest);
  text[text.find("first") - 1] = '!';
  publish_file(JobFiles::manifest_path(layout, key.token), text, Durability::cached);

  auto members = spool.tasks_of({key.token, 4999}, {0, 1});
  REQUIRE(members.size() == 2);
  CHECK(members[1].script == task.script);
  CHECK(members[1].env == task.env);
  CHECK(members[1].inputs.at(0).stamp == task.inputs[0].stamp);
  CHECK_FALSE(members[1].inputs.at(0).required);
  CHECK(members[1].outputs.at(0).replace);
  CHECK(members[1].time_limit == task.time_limit);
  CHECK_THROWS_AS(spool.tasks_of(key, {0}), Error);
  CHECK_THROWS_AS(spool.tasks_of({key.token, 5000}, {0}), Error);
}

TEST_CASE_FIXTURE(Site, "a claim is won once") {
  SUBCASE("by a job") {
    CHECK(files.try_claim(claim));
    CHECK_FALSE(files.try_claim(claim));
    CHECK(spool.try_void(key)->job_id.text() == "812_0");
    CHECK(spool.claim_of(key)->process.text() == claim.process.text());
  }
  SUBCASE("by the controller") {
    CHECK_FALSE(spool.try_void(key));
    CHECK_FALSE(spool.try_void(key));
    CHECK_FALSE(files.try_claim(claim));
    CHECK_FALSE(spool.claim_of(key));
  }
  CHECK(spool.open_tokens() == std::vector{key.token});
  spool.close(key.token);
  CHECK_FALSE(files.try_claim(claim));
  CHECK_FALSE(spool.try_void(key));
  CHECK(files.is_closed());
  CHECK(spool.tasks_of(key, {0}).empty());
  CHECK(list_folder(layout.submissions()).empty());
  CHECK(list_folder(layout.logs()).empty());
}

TEST_CASE_FIXTURE(Site,
                  "each order is read once, whatever a killed controller or a slow flush leaves between") {
  const auto members_read = [&] {
    std::vector<int> members;
    for (const Order& order : files.read_orders().value_or(std::vector<Order>()))
      members.push_back(order.task.member);
    return members;
  };
  const auto append = [&](std::string_view bytes) { write_all(files.open_orders(), bytes, "orders"); };
  CHECK_FALSE(files.read_orders());
  spool.send(key, {{.task = {.id = "x", .member = 1}}, {Order::Kind::cancel, {.member = 1}}});
  const std::string line = encode(Order{.task = {.member = 2}});
  append(line.substr(0, 20));
  CHECK(members_read() == std::vector{1, 1});
  SUBCASE("the rest comes") {
    append(line.substr(20));
    CHECK(members_read() == std::vector{2});
  }
  SUBCASE("the next controller writes on") {
    spool.send(key, {{.task = {.member = 3}}});
    CHECK(members_read() == std::vector{3});
  }
  SUBCASE("a later part shows first") {
    append(std::string(5, '\0') + "\n" + line);
    CHECK(members_read().empty());
  }
  CHECK(spool.tasks_of(key, {1}).at(1).id == "x");
  spool.close(key.token);
  spool.send(key, {{Order::Kind::revoke}});
  CHECK(list_folder(layout.submissions()).empty());
}

TEST_CASE_FIXTURE(Site, "reports come once, in order, while their sender races the listing") {
  constexpr int count = 100;
  std::thread job([&] {
    Outbox outbox(layout, key);
    for (int member = 0; member < count; ++member) {
      outbox.add(encode(Ended{key, member}));
      outbox.send();
    }
  });
  for (int next = 0; next < count;) {
    for (const Message& message : spool.collect(true)) CHECK(std::get<Ended>(message).member == next++);
  }
  job.join();
  CHECK(FileSpool(layout, Duration(1)).collect(false).size() == count);
  const std::string late = post(layout, LimitRequest{LimitId::named("jobs"), 4});
  spool.acknowledge();
  CHECK(list_folder(layout.inbox()) == std::vector{std::string(name_of(late))});
  CHECK(std::get<LimitRequest>(spool.collect(false).at(0)).amount == 4);
}

TEST_CASE_FIXTURE(Site, "an unreadable report holds up its sender alone") {
  const std::string whole = encode(CancelRequest{{"train"}});
  put_in_inbox(".draft", whole);
  put_in_inbox("a-0", whole.substr(0, 10));
  put_in_inbox("a-1", whole);
  put_in_inbox("b-0", whole);
  CHECK(spool.collect(false).size() == 1);
  spool.acknowledge();
  SUBCASE("until it is whole") {
    put_in_inbox("a-0", whole);
    CHECK(spool.collect(false).size() == 2);
  }
  SUBCASE("until it is set aside") {
    CHECK(FileSpool(layout, Duration(0)).collect(false).size() == 1);
    CHECK(list_folder(layout.unreadable()) == std::vector<std::string>{"a-0"});
  }
}

TEST_CASE_FIXTURE(Site, "a newer format is refused by name") {
  put_in_inbox("a-0", "{\"version\":3}\n");
  const std::string words =
      "`" + layout.inbox() + "/a-0` has format version 3, and this stint reads up to version 2";
  CHECK_THROWS_WITH(spool.collect(false), words.c_str());
  CHECK_THROWS_AS(decode_head("{\"version\":3}\n", "manifest"), NewerFormat);
}

TEST_CASE_FIXTURE(Site, "the log tail is the end of the allocation's log") {
  publish_file(layout.log(key), std::string(100000, 'x') + "killed\n", Durability::cached);
  CHECK(spool.log_tail(key).ends_with("xkilled\n"));
  CHECK(spool.log_tail(key).size() < 10000);
}

TEST_CASE("ids and limits read back as they were written") {
  for (const char* text : {"", "812", "812_3"}) CHECK(JobId::parse(text).text() == text);
  CHECK(JobId::parse("812_3").submission == "812");
  for (const LimitId& limit :
       {LimitId::named("cpus"), LimitId::named("step:cpus"), LimitId{LimitId::Kind::step, "mem"}})
    CHECK(std::get<LimitRequest>(decode_messages(encode(LimitRequest{limit}), "request").at(0)).limit ==
          limit);
}
