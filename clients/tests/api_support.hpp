// What the tests of the API, the settings, the log and tuning files share.
#pragma once

#include "clients/common/reference.hpp"
#include "clients/tests/support.hpp"
#include "clients/tests/testbed.hpp"

namespace gemmlt::test {

// Types that every target has, with few tiles and a K long enough to split.
clients::MatmulCase smallCase(int64_t m = 64, int64_t n = 48, int64_t k = 1024, int64_t batch = 1);

// A case on the device, ready to run. A test may change its descriptors and its memory.
class Call {
 public:
  static constexpr size_t kWorkspaceBytes = size_t{8} << 20;

  explicit Call(const clients::MatmulCase& matmul = smallCase(), clients::Handle on = test::handle());

  // D is filled with a marker first.
  gemmltStatus_t run(const gemmltMatmulAlgo_t* algo = nullptr);
  testing::AssertionResult runsCorrectly(const gemmltMatmulAlgo_t* algo = nullptr);
  // With D untouched, too.
  testing::AssertionResult isRefused(gemmltStatus_t status, std::initializer_list<std::string_view> words,
                                     const gemmltMatmulAlgo_t* algo = nullptr);

  std::vector<gemmltMatmulHeuristicResult_t> offers() const { return descriptors.heuristic(handle, 1000); }
  std::string nameOf(const gemmltMatmulAlgo_t& algo) const { return clients::solutionNameOf(handle, algo); }
  // Moves A off its 16-byte boundary by one element.
  void misalignA();

  const clients::MatmulCase matmul;
  const clients::Handle handle;

 private:
  std::byte* place(const std::vector<std::byte>& values);
  std::vector<std::byte> result() const;

  clients::Runtime runtime_;
  clients::Queue queue_;
  std::vector<std::byte> a_, b_, c_, bias_;
  std::vector<clients::Buffer> buffers_;
  std::byte* d_;

 public:
  clients::MatmulMemory memory;
  clients::Descriptors descriptors;
};

// Whether the latest call gave this status, and a sentence with these words.
testing::AssertionResult failed(gemmltStatus_t actual, gemmltStatus_t expected,
                                std::initializer_list<std::string_view> words);

// Settings are read once, so a test of one runs a scenario in a child process, which is this program again.
struct Scenario {
  Scenario(const char* name, void (*body)());
  const char* name;
};

struct ChildOutput {
  int status = 0;
  std::string out;
  std::string err;
};

// Each variable is NAME=value. The child inherits none of gemmlt's settings, and has this process's back end
// and target.
using Variables = std::vector<std::string>;
ChildOutput runChild(const Scenario& scenario, const Variables& variables);
ChildOutput runTestsInChild(const std::string& filter, const Variables& variables);
ChildOutput runProgram(std::vector<std::string> command, const Variables& variables);

std::vector<std::string> linesWith(std::string_view text, std::string_view part);

// On the host, writes a catalog with a GPU's variety (aligned, general and stream-K solutions; the back end
// runs them all alike) and gives the variable that selects it. On a GPU, gives nothing.
Variables variedCatalog(const TemporaryFolder& folder);

struct Offer {
  std::string name;
  int32_t index = 0;
  int32_t grid = 0;
  int32_t splitK = 0;
};

// Prints the heuristic's answers for smallCase(), then runs it with no algo.
extern const Scenario kListOffers;
std::vector<Offer> offersIn(const ChildOutput& child);

}  // namespace gemmlt::test
