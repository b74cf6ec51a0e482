#include "clients/tests/supervisor.hpp"

#include <csignal>

#include "clients/tests/api_support.hpp"

namespace gemmlt::test {
namespace {

class Victim : public testing::Test {
  void TestBody() override {
    announce(3, "some trial");
    if (testing::UnitTest::GetInstance()->current_test_info()->name() == std::string("First/bad"))
      raise(SIGKILL);
  }
};

// Only the child of the test below has these.
const bool kHasVictims = [] {
  if (std::getenv("GEMMLT_TEST_VICTIMS") == nullptr) return false;
  for (const char* name : {"First/bad", "Second/bad", "Second/good"})
    testing::RegisterTest("Victim", name, nullptr, nullptr, __FILE__, __LINE__, [] { return new Victim; });
  return true;
}();

TEST(Supervisor, ReportsADeathAndRunsTheTestsOfOtherKernels) {
  ASSERT_FALSE(kHasVictims);
  const ChildOutput child = runTestsInChild("Victim.*", {"GEMMLT_TEST_VICTIMS=1"});
  EXPECT_NE(child.status, 0);
  EXPECT_TRUE(mentions(child.out, {"Victim.First/bad died", "in flight: some trial",
                                   "OK ] Victim.Second/good", "FAILED  ] Victim.First/bad"}));
  EXPECT_TRUE(linesWith(child.out, "Second/bad").empty());
}

}  // namespace
}  // namespace gemmlt::test
