// Overlaps behind arrays in device memory, which only the back end can see.
#include <algorithm>
#include <random>
#include <set>

#include "clients/tests/features.hpp"
#include "clients/tests/refusals.hpp"
#include "clients/tests/simulator.hpp"

namespace gemmlt::test {
namespace {

// Every operand is of f16, and lies in one buffer of ones.
class DeviceOverlap : public testing::Test {
 protected:
  static constexpr size_t kWorkspaceBytes = size_t{1} << 20;
  static constexpr size_t kWatched = 3600;
  enum Role : uint8_t { kA, kB, kC, kD };

  DeviceOverlap() {
    shape(2, 2, 2);
    allowRaces(true);
  }
  void TearDown() override { allowRaces(false); }

  // Several workgroups may report an overlap in one word, and an operand may lie in the workspace.
  static void allowRaces(bool allows) {
    if (!runtime().simulated()) return;
    void (*allow)(bool) = simulator()["gemmltSimAllowRaces"];
    allow(allows);
  }

  Half* at(int64_t element) const { return buffer.data() + element; }

  // These two are for the start of the buffer, where all but the largest batches lie.
  void restore() const { queue.upload(buffer.bytes(), std::as_bytes(std::span(ones))); }
  bool isUntouched() const { return bytesAt(buffer.bytes(), kWatched * sizeof(Half)) == untouched; }

  std::vector<std::byte> bytesAt(const std::byte* device, size_t count) const {
    std::vector<std::byte> bytes(count);
    queue.download(bytes, device);
    return bytes;
  }
  float valueAt(int64_t element) const {
    Half value;
    queue.download(std::as_writable_bytes(std::span(&value, 1)), buffer.bytes() + element * sizeof(Half));
    return static_cast<float>(value);
  }

  void shape(int64_t m, int64_t n, int64_t k) {
    problem = clients::packedProblem({DataType::f16, DataType::f16, DataType::f16, Math::f32}, {}, m, n, k);
  }

  // In place, with one A and one B for all.
  void place(const std::vector<int>& ds) {
    matrices = {std::vector(ds.size(), at(0)), std::vector(ds.size(), at(elements - 16)), {}, {}};
    for (const int d : ds) matrices[kD].push_back(at(d));
    matrices[kC] = matrices[kD];
  }

  // Unevenly spaced Ds, some of which touch: ascending, descending, rotated, with two exchanged, and
  // shuffled.
  std::vector<std::vector<int>> orders(int count) {
    std::vector<int> ds{16};
    while (std::ssize(ds) < count) ds.push_back(ds.back() + 4 + static_cast<int>(random() % 2));
    std::vector all(5, ds);
    std::ranges::reverse(all[1]);
    std::ranges::rotate(all[2], all[2].begin() + count / 3);
    std::swap(all[3][count / 2], all[3][count - 2]);
    std::ranges::shuffle(all[4], random);
    return all;
  }

  // The error of the call or, since a GPU finds out later, that of the next one.
  std::string errorOf(const std::function<gemmltStatus_t()>& call) const {
    const gemmltStatus_t first = call();
    if (first != kOk) {
      EXPECT_EQ(first, kInvalid) << gemmltGetLastError();
      return gemmltGetLastError();
    }
    queue.synchronize();
    const gemmltStatus_t second = call();
    queue.synchronize();
    if (second == kOk) return "";
    EXPECT_EQ(second, GEMMLT_STATUS_EXECUTION_FAILED) << gemmltGetLastError();
    return gemmltGetLastError();
  }

  // A, B, C and D, one after another.
  Half* const* uploadArrays() {
    for (size_t role = 0; role < matrices.size(); ++role) {
      queue.upload(arrays.bytes() + role * count() * sizeof(Half*), std::as_bytes(std::span(matrices[role])));
    }
    return arrays.data();
  }

  std::function<gemmltStatus_t()> batchCall() {
    Problem batch = problem;
    batch.batch = count();
    batch.pointerArrays = true;
    return [this, s = clients::Descriptors({batch, 1, 1}, extras, 0), p = uploadArrays()] {
      const auto array = [&](Role role) {
        return static_cast<void*>(const_cast<Half**>(p + role * count()));
      };
      return gemmltMatmul(caller.get(), s.desc.get(), &s.alpha, array(kA), s.a.get(), array(kB), s.b.get(),
                          &s.beta, array(kC), s.c.get(), array(kD), s.d.get(), nullptr, workspace.get(),
                          kWorkspaceBytes, queue.stream());
    };
  }
  std::string errorOfBatch() { return errorOf(batchCall()); }

  gemmltStatus_t runGroups(int32_t* statusPointer) {
    gemmltGroupedDesc_t groups = nullptr;
    clients::check(gemmltGroupedDescCreate(&groups, count()));
    const std::shared_ptr<void> owned(groups, gemmltGroupedDescDestroy);
    const auto setGroups = [&](gemmltGroupedDescAttribute_t attribute, auto value) {
      clients::check(
          gemmltGroupedDescSetAttribute(groups, attribute, static_cast<const void*>(&value), sizeof value));
    };
    columns.resize(count(), problem.n);
    const OnDevice n(queue, columns);
    setGroups(GEMMLT_GROUPED_DESC_ARRAY_LOCATION, GEMMLT_ARRAYS_ON_DEVICE);
    setGroups(GEMMLT_GROUPED_DESC_N_ARRAY, n.data());
    setGroups(GEMMLT_GROUPED_DESC_STATUS_POINTER, statusPointer);
    const clients::Descriptors s({problem, 1, 1}, extras, 0);
    const auto array = [&, p = uploadArrays()](Role role) {
      return reinterpret_cast<void* const*>(p + role * count());
    };
    const gemmltStatus_t result =
        gemmltGroupedMatmul(caller.get(), groups, s.desc.get(), &s.alpha, array(kA), s.a.get(), array(kB),
                            s.b.get(), &s.beta, array(kC), s.c.get(), array(kD), s.d.get(), nullptr,
                            workspace.get(), kWorkspaceBytes, queue.stream());
    queue.synchronize();
    return result;
  }
  int32_t statusOfGroups() {
    clients::check(runGroups(status.data()));
    return status.read().at(0);
  }

  // A few small matrices at random, often with one leading dimension. It lists their elements to say whether
  // they overlap.
  bool scatter() {
    const auto upTo = [&](int most) { return 1 + static_cast<int>(random() % most); };
    shape(upTo(2), upTo(3), upTo(2));
    const std::array strides{&problem.a, &problem.b, &problem.c, &problem.d};
    for (Strides* own : strides) own->ld = upTo(3) == 1 ? own->ld + upTo(4) - 1 : 12;
    const int entries = upTo(3) + 1;
    for (std::vector<Half*>& pointers : matrices) {
      pointers.resize(entries);
      for (Half*& pointer : pointers) pointer = at(upTo(40 * entries));
    }
    if (upTo(2) == 1) matrices[kC][0] = matrices[kD][0];

    std::multiset<Half*> written;
    std::set<Half*> read;
    for (int entry = 0; entry < entries; ++entry) {
      const bool inPlace =
          matrices[kC][entry] == matrices[kD][entry] && (problem.n == 1 || problem.c.ld == problem.d.ld);
      for (const Role role : {kA, kB, kC, kD}) {
        const int64_t rows = role == kB ? problem.k : problem.m;
        for (int64_t i = 0; i < rows * (role == kA ? problem.k : problem.n); ++i) {
          Half* element = matrices[role][entry] + i % rows + i / rows * strides[role]->ld;
          if (role == kD) written.insert(element);
          if (role < kC || (role == kC && !inPlace)) read.insert(element);
        }
      }
    }
    return std::ranges::any_of(written,
                               [&](Half* one) { return written.count(one) > 1 || read.contains(one); });
  }

  void expectOfScattered(int trials, const std::function<bool()>& isReported) {
    int overlapping = 0;
    for (int trial = 0; trial < trials; ++trial) {
      const bool overlaps = scatter();
      overlapping += overlaps ? 1 : 0;
      ASSERT_EQ(isReported(), overlaps) << "trial " << trial;
    }
    EXPECT_GT(std::min(overlapping, trials - overlapping), trials / 8);
  }

  // Runs it while the table gives its last two matrices of D one address.
  void expectStopped(const Trial& trial, const clients::MatmulMemory& addresses,
                     const std::function<void()>& run) const {
    const auto outputs = [&] {
      std::vector<std::vector<std::byte>> all;
      for (const Part part : {Part::d, Part::aux, Part::amax}) {
        if (trial.has(part)) all.push_back(bytesAt(addresses[part], trial.storage(part).bytes()));
      }
      return all;
    };
    const std::vector<int64_t> table = tableOf(trial, addresses);
    std::vector<int64_t> spoilt = table;
    const int64_t last = trial.problem.batch * (trial.grouped() ? 11 : 4) - 1;
    spoilt[last] = spoilt[last - 1];
    const auto before = outputs();
    queue.upload(addresses.table, std::as_bytes(std::span(spoilt)));
    run();
    EXPECT_TRUE(outputs() == before);
    queue.upload(addresses.table, std::as_bytes(std::span(table)));
  }

  int32_t count() const { return static_cast<int32_t>(matrices[kD].size()); }

  // A GPU has time for enough entries to give its workgroups their largest chunks.
  const int manyEntries = runtime().simulated() || catalog().target == "host" ? 600 : 600'000;
  const int elements = 6 * manyEntries;
  const clients::Queue queue{runtime()};
  const OnDevice<Half> buffer{queue, std::vector(elements, Half(1))};
  const std::vector<Half> ones = std::vector(kWatched, Half(1));
  const std::vector<std::byte> untouched = bytesAt(buffer.bytes(), kWatched * sizeof(Half));
  const OnDevice<Half*> arrays{queue, std::vector<Half*>(elements)};
  const OnDevice<int32_t> status{queue, {7}};
  const clients::Buffer workspace = runtime().allocate(kWorkspaceBytes);
  const clients::Handle caller = clients::createHandle();
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): a failure should repeat.
  Problem problem;
  clients::MatmulMemory extras{};
  std::array<std::vector<Half*>, 4> matrices;
  std::vector<int64_t> columns;
};

TEST_F(DeviceOverlap, InABatchIsReportedExactlyIfAnElementIsShared) {
  expectOfScattered(300, [&] {
    restore();
    const bool reported = !errorOfBatch().empty();
    EXPECT_EQ(isUntouched(), reported);
    return reported;
  });
}

TEST_F(DeviceOverlap, InABatchIsFoundInAnyOrder) {
  for (const std::vector<int>& ds : orders(manyEntries)) {
    place(ds);
    EXPECT_EQ(errorOfBatch(), "");
    for (const Role role : {kA, kB, kC, kD}) {
      place(ds);
      const int victim = role % 2 == 0 ? manyEntries / 2 : manyEntries - 2;
      matrices[kC][5] = at(8);
      matrices[role][5] = at(ds[victim] + (role == kB ? 3 : 0));
      restore();
      EXPECT_TRUE(mentions(errorOfBatch(), {role == kD ? "batch entry" : "batch entry 5 ", "overlaps"}))
          << int{role};
      EXPECT_TRUE(isUntouched()) << int{role};
    }
  }
}

// The matrices are pairs of rows of one matrix, whose last pair is A.
TEST_F(DeviceOverlap, IsNotWhatAnInterleavedBatchHas) {
  constexpr int kCount = 300;
  problem.a.ld = problem.c.ld = problem.d.ld = 2 * kCount + 2;
  std::vector<int> ds(kCount);
  std::ranges::generate(ds, [next = 0]() mutable { return next += 2; });
  for (int pass = 0; pass < 2; ++pass) {
    place(ds);
    EXPECT_EQ(errorOfBatch(), "");
    EXPECT_EQ(statusOfGroups(), 0);
    matrices[kA][7] = at(problem.d.ld + 1);
    EXPECT_TRUE(mentions(errorOfBatch(), {"batch entry 7 "}));
    EXPECT_EQ(statusOfGroups(), -8);
    std::ranges::shuffle(ds, random);
  }
}

TEST_F(DeviceOverlap, OfABatchWithItsOtherOperandsIsReported) {
  problem.activation = Activation::relu;
  problem.bias = Bias::perRow;
  problem.aux = problem.amax = true;
  problem.auxType = DataType::f16;
  problem.auxStrides = {2, 8};
  extras[clients::Part::bias] = reinterpret_cast<std::byte*>(at(100));
  extras[clients::Part::aux] = reinterpret_cast<std::byte*>(at(200));
  extras[clients::Part::amax] = reinterpret_cast<std::byte*>(at(300));
  const auto errorWith = [&](Role role, Half* matrix) {
    place({16, 20, 24});
    matrices[role][1] = matrix;
    return errorOfBatch();
  };
  Half* scratch = reinterpret_cast<Half*>(workspace.get() + kWorkspaceBytes - 8);
  for (const Role role : {kA, kC, kD}) {
    EXPECT_EQ(errorWith(role, at(204)), "") << "between two matrices of aux";
    for (Half* output : {at(219), at(297), scratch}) {
      restore();
      EXPECT_TRUE(mentions(errorWith(role, output), {"batch entry 1 "}));
      EXPECT_TRUE(isUntouched());
    }
  }
  EXPECT_EQ(errorWith(kA, at(101)), "");
  EXPECT_TRUE(mentions(errorWith(kD, at(101)), {"batch entry 1 "}));
}

TEST_F(DeviceOverlap, InABatchIsFoundWhenAGraphIsReplayed) {
  place({16, 20, 24});
  const auto call = batchCall();
  std::string said;
  const auto tell = [&] { said += call() == kOk ? "" : gemmltGetLastError(); };
  const clients::Graph replay = queue.capture(tell);
  replay();
  matrices[kB][2] = at(19);
  uploadArrays();
  EXPECT_EQ(said, "");
  replay();
  queue.synchronize();
  tell();
  EXPECT_TRUE(mentions(said, {"batch entry 2 "}));
}

// The entry at fault moves from one workgroup of the check to another.
TEST_F(DeviceOverlap, InABatchStopsOnlyTheReplaysThatHaveIt) {
  const std::vector<int> ds = orders(manyEntries).front();
  place(ds);
  const auto call = batchCall();
  const clients::Graph replay = queue.capture([&] { call(); });
  for (const int faulty : {2, manyEntries - 1, 0, manyEntries - 1, 2, 0}) {
    place(ds);
    if (faulty != 0) matrices[kB][faulty] = at(ds[1]);
    uploadArrays();
    restore();
    replay();
    EXPECT_EQ(isUntouched(), faulty != 0) << faulty;
    EXPECT_EQ(valueAt(ds[7]), faulty != 0 ? 1 : 3) << faulty;
  }
}

TEST_F(DeviceOverlap, OfGroupsStopsOnlyTheReplaysThatHaveIt) {
  Trial trial = packedTrial(kindsOf(Operation::grouped).front(), 16, 16, 16, 3);
  trial.problem.groupsOnDevice = true;
  Lane lane;
  TrialMemory memory(trial, lane);
  const clients::MatmulMemory addresses = memory.prepare(kWorkspaceBytes);
  const clients::Descriptors descriptors(trial, addresses, kWorkspaceBytes);
  const clients::Graph replay =
      queue.capture([&] { clients::check(descriptors.matmul(caller, addresses, nullptr, queue.stream())); });
  expectStopped(trial, addresses, replay);
  replay();
  queue.synchronize();
  memory.check(false);
}

// Each good call adds 2 to its Ds, while a graph with an overlap is replayed on another stream.
TEST_F(DeviceOverlap, InABatchStopsNoCallOnAnotherStream) {
  constexpr int kCalls = 100;
  place({16, 20, 24});
  matrices[kB][2] = at(19);
  const auto faulty = batchCall();
  const clients::Graph replay = queue.capture([&] { faulty(); });

  const clients::Queue other(runtime());
  const clients::Handle own = clients::createHandle();
  const OnDevice<Half*> inputs(other, {at(0), at(0)});
  const OnDevice<Half*> outputs(other, {at(100), at(104)});
  Problem batch = problem;
  batch.batch = 2;
  batch.pointerArrays = true;
  const clients::Descriptors s({batch, 1, 1}, {}, 0);
  for (int call = 0; call < kCalls; ++call) {
    replay();
    clients::check(gemmltMatmul(own.get(), s.desc.get(), &s.alpha, inputs.bytes(), s.a.get(), inputs.bytes(),
                                s.b.get(), &s.beta, outputs.bytes(), s.c.get(), outputs.bytes(), s.d.get(),
                                nullptr, nullptr, 0, other.stream()));
  }
  other.synchronize();
  for (const int element : {100, 107}) EXPECT_EQ(valueAt(element), 1 + 2 * kCalls);
  for (const int element : {16, 27}) EXPECT_EQ(valueAt(element), 1);
}

// The call after it finds the stream-K counters as it needs them.
TEST_F(DeviceOverlap, StopsEveryFamilyFromWriting) {
  constexpr size_t kLimit = size_t{8} << 20;
  clients::Random draws = randomOfTest();
  std::vector<const Solution*> solutions;
  for (const Solution& solution : catalog().solutions) {
    if (solution.operation <= Operation::grouped) solutions.push_back(&solution);
  }
  const auto pathOf = [](const Solution* s) {
    return std::tuple(catalog().kernelOf(*s).family, s->operation, s->streamK, s->cluster.k > 1);
  };
  for (const Solution* solution : cover(solutions, draws, pathOf)) {
    SCOPED_TRACE(solution->name);
    const int64_t k = int64_t{3} * catalog().kernelOf(*solution).tile.k * solution->cluster.k;
    Trial trial = trialFor(*solution, 24, 12, k, 2, Alignment::full);
    trial.problem.groupsOnDevice = trial.grouped();
    trial = with(trial, {"pointer arrays", "RELU_AUX_BIAS", "amax"}, draws);
    if (!trial.grouped() && !trial.problem.pointerArrays) continue;
    Lane lane;
    TrialMemory memory(trial, lane);
    const clients::MatmulMemory addresses = memory.prepare(kLimit);
    const clients::Descriptors descriptors(trial, addresses, kLimit);
    const gemmltMatmulAlgo_t algo =
        descriptors.forced(caller, static_cast<int32_t>(solution->index), 0, solution->streamK ? 2 : 1).algo;
    const auto call = [&] { return descriptors.matmul(caller, addresses, &algo, queue.stream()); };
    expectStopped(trial, addresses, [&] { EXPECT_EQ(errorOf(call).empty(), trial.grouped()); });
    clients::check(call());
    queue.synchronize();
    memory.check(false);
  }
}

TEST_F(DeviceOverlap, OfGroupsIsReportedExactlyIfAnElementIsShared) {
  expectOfScattered(100, [&] {
    columns.clear();
    restore();
    const int32_t said = statusOfGroups();
    EXPECT_TRUE(said >= 0 || isUntouched());
    return said != 0;
  });
}

// More groups than one workgroup has Ds for, of which most are empty.
TEST_F(DeviceOverlap, OfGroupsIsFoundInAnyOrder) {
  constexpr int kCount = 290;
  for (int group = 0; group < kCount; ++group) columns.push_back(group % 17 == 0 ? 2 : 0);
  for (const std::vector<int>& ds : orders(kCount)) {
    place(ds);
    for (std::vector<Half*>& pointers : matrices) pointers[1] = nullptr;
    matrices[kD][2] = matrices[kD][0];
    EXPECT_EQ(statusOfGroups(), 0);
    for (const Role role : {kA, kB, kC, kD}) {
      place(ds);
      matrices[kC][17] = at(8);
      matrices[role][17] = at(ds[role % 2 == 0 ? 34 : 289] + (role == kB ? 3 : 0));
      restore();
      EXPECT_EQ(statusOfGroups(), -18) << int{role};
      EXPECT_TRUE(isUntouched()) << int{role};
    }
  }
}

TEST_F(DeviceOverlap, OfGroupsWithWhatTheyShareIsReported) {
  const auto statusWith = [&](Role role, void* matrix) {
    place({16, 20, 24});
    matrices[role][1] = static_cast<Half*>(matrix);
    return statusOfGroups();
  };
  shape(1, 1, 1);
  EXPECT_EQ(statusWith(kA, workspace.get() + kWorkspaceBytes - 2), -2);
  EXPECT_EQ(statusWith(kD, workspace.get() + kWorkspaceBytes - 2), -2);
  EXPECT_EQ(statusWith(kB, status.bytes() + 2), -2);
  EXPECT_EQ(statusWith(kD, arrays.bytes() + 6), -2);
  EXPECT_EQ(statusWith(kA, arrays.bytes() + 6), 0);
}

TEST_F(DeviceOverlap, OfGroupsWithNoStatusPointerGivesAnError) {
  place({16, 20, 24});
  EXPECT_EQ(errorOf([&] { return runGroups(nullptr); }), "");
  matrices[kB][2] = at(16);
  restore();
  EXPECT_TRUE(mentions(errorOf([&] { return runGroups(nullptr); }), {"group 2 overlaps"}));
  EXPECT_TRUE(isUntouched());
}

}  // namespace
}  // namespace gemmlt::test
