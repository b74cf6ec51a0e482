// Written for hipblaslt_ext's GroupedGemm. It is compiled only after the manual's rename.
#include "extension.hpp"

namespace {

using hipblaslt_ext::UserArguments;

template <class Operands>
struct Experts : std::deque<Operands> {
  Experts(std::initializer_list<Shape> shapes) {
    for (const Shape& shape : shapes) this->emplace_back(shape);
  }

  template <class Get>
  auto each(const Get& get) {
    std::vector<std::decay_t<std::invoke_result_t<Get, Operands&>>> values;
    for (Operands& p : *this) values.push_back(std::invoke(get, p));
    return values;
  }

  hipblasStatus_t setOn(hipblaslt_ext::GroupedGemm& gemm,
                        const std::vector<GemmEpilogue>& epilogues = {GemmEpilogue()},
                        std::vector<GemmInputs> inputs = {}) {
    std::vector<int64_t> m = each(&Shape::m), n = each(&Shape::n), k = each(&Shape::k),
                         batch = each(&Shape::batch);
    if (inputs.empty()) inputs = each(&Operands::inputs);
    return gemm.setProblem(m, n, k, batch, epilogues, inputs);
  }

  void expect() {
    for (Operands& p : *this) p.expect();
  }
};

class PortedGroups : public PortedExt {
 protected:
  void SetUp() override {
    PortedExt::SetUp();
    gemm.emplace(make<hipblaslt_ext::GroupedGemm>());
    CHECK_HIP(hipHostMalloc(&records, 4 * sizeof(UserArguments)));
  }
  void TearDown() override {
    PortedExt::TearDown();
    CHECK_HIP(hipHostFree(records));
  }

  // The copy is in stream order, like a kernel that writes the records.
  hipblasStatus_t runRecords() {
    EXPECT_EQ(hipMemcpyAsync(onDevice.device, records, onDevice.bytes, hipMemcpyDefault, stream), hipSuccess);
    if (onHost()) {
      EXPECT_EQ(hipStreamSynchronize(stream), hipSuccess);
    }
    return gemm->run(onDevice.device, stream);
  }
  bool runsOneByOne() const { return gemm->getSolutionName().find("; ") != std::string::npos; }

  std::optional<hipblaslt_ext::GroupedGemm> gemm;
  Experts<Product<>> experts{{32, 0, 16}, {40, 24, 32}, {16, 9, 64}, {24, 5, 0}};
  UserArguments* records = nullptr;
  Buffer<int8_t> onDevice{4 * sizeof(UserArguments)};
};

TEST_F(PortedGroups, ShareTheLastEpilogueAndOneLaunch) {
  CHECK_LT(experts.setOn(*gemm, {epilogueOf(HIPBLASLT_EPILOGUE_RELU_BIAS)}));
  EXPECT_EQ(gemm->getGemmCount(), 4U);
  EXPECT_EQ(gemmType2String(gemm->getGemmType()), "grouped gemm");
  run(*gemm);
  EXPECT_FALSE(runsOneByOne());
  for (auto& p : experts) p.expectBiasAndRelu();
  CHECK_LT(gemm->getDefaultValueForDeviceUserArguments(records));
  CHECK_LT(runRecords());
  for (auto& p : experts) p.expectBiasAndRelu();
}

TEST_F(PortedGroups, RunOnEveryAlgoThatIsSupportedAndWithNoWorkspace) {
  CHECK_LT(experts.setOn(*gemm));
  int supported = 0;
  for (auto& candidate : allAlgos(GemmType::HIPBLASLT_GROUPED_GEMM)) {
    size_t bytes = 0;
    if (gemm->isAlgoSupported(candidate.algo, bytes) != HIPBLAS_STATUS_SUCCESS) continue;
    CHECK_LT(
        gemm->initialize(candidate.algo, ++supported == 2 ? nullptr : workspaceOf(bytes), false, stream));
    CHECK_LT(gemm->run(stream));
    experts.expect();
  }
  EXPECT_GT(supported, onHost() ? 0 : 2);
  preference.setMaxWorkspaceBytes(0);
  run(*gemm);
  experts.expect();
}

// One of hipBLASLt's samples takes the eighth, and most targets have fewer kernels for groups than that.
TEST_F(PortedGroups, AreOfferedEveryPlainAlgoTooAndRunOneByOneOnIt) {
  if (onHost()) return;
  Experts<Product<>> layers{{40, 24, 32}, {16, 8, 64}};
  Results all = allAlgos(GemmType::HIPBLASLT_GROUPED_GEMM), plain = allAlgos(GemmType::HIPBLASLT_GEMM);
  ASSERT_GT(all.size(), plain.size());
  for (const float secondAlpha : {layers[0].alpha, 3.0F}) {
    layers[1].alpha = secondAlpha;
    CHECK_LT(layers.setOn(*gemm));
    CHECK_LT(gemm->getDefaultValueForDeviceUserArguments(records));
    int pinned = 0;
    for (size_t i = 0; i < plain.size(); ++i) {
      auto& algo = all[all.size() - plain.size() + i].algo;
      ASSERT_EQ(hipblaslt_ext::getIndexFromAlgo(algo), hipblaslt_ext::getIndexFromAlgo(plain[i].algo));
      size_t bytes = 0;
      if (gemm->isAlgoSupported(algo, bytes) != HIPBLAS_STATUS_SUCCESS) continue;
      CHECK_LT(gemm->initialize(algo, workspaceOf(bytes)));
      CHECK_LT(i % 2 == 0 ? gemm->run(stream) : runRecords());
      layers.expect();
      const std::string name = hipblaslt_ext::getSolutionNameFromAlgo(handle, algo);
      pinned += gemm->getSolutionName() == std::string(name).append("; ").append(name) ? 1 : 0;
    }
    EXPECT_GE(pinned, 8);
  }
}

TEST_F(PortedGroups, KeepWithinTheWorkspaceOfTheAlgosOwnPreference) {
  CHECK_LT(experts.setOn(*gemm));
  Results roomy, tight;
  CHECK_LT(gemm->algoGetHeuristic(100, preference, roomy));
  preference.setMaxWorkspaceBytes(16);
  CHECK_LT(gemm->algoGetHeuristic(1, preference, tight));
  CHECK_LT(gemm->initialize(tight[0].algo, workspaceOf(16)));
  CHECK_LT(gemm->run(stream));
  experts.expect();
}

TEST_F(PortedGroups, MayDifferInFactorsEpiloguesScalesAndBatches) {
  const auto runApart = [&] {
    run(*gemm);
    EXPECT_TRUE(runsOneByOne());
  };
  for (float* factor : {&experts[2].alpha, &experts[2].beta}) {
    const float shared = std::exchange(*factor, 3);
    CHECK_LT(experts.setOn(*gemm));
    runApart();
    experts.expect();
    *factor = shared;
  }

  CHECK_LT(experts.setOn(*gemm, {{}, {}, epilogueOf(HIPBLASLT_EPILOGUE_RELU_BIAS)}));
  runApart();
  experts[1].expect();
  for (const int group : {2, 3}) experts[group].expectBiasAndRelu();

  const Buffer<float> scale(1);
  std::vector<GemmInputs> inputs = experts.each(&Product<>::inputs);
  inputs[2].setScaleA(scale.device);
  CHECK_LT(experts.setOn(*gemm, {{}}, inputs));
  runApart();
  experts[2].alpha *= scale[0];
  experts.expect();

  Experts<Product<>> batches{{16, 8, 32}, {24, 5, 16, 3}};
  CHECK_LT(batches.setOn(*gemm));
  runApart();
  batches.expect();
}

TEST_F(PortedGroups, TakeTypesThatHaveNoGroupedKernel) {
  Experts<Product<float>> singles{{16, 8, 32}, {24, 5, 16}};
  gemm = make<hipblaslt_ext::GroupedGemm>(HIP_R_32F);
  CHECK_LT(singles.setOn(*gemm));
  Results all = allAlgos(GemmType::HIPBLASLT_GROUPED_GEMM, HIP_R_32F);
  size_t bytes = 0;
  CHECK_LT(gemm->isAlgoSupported(all.at(0).algo, bytes));
  CHECK_LT(gemm->initialize(all[0].algo, workspaceOf(bytes)));
  CHECK_LT(gemm->getDefaultValueForDeviceUserArguments(records));
  CHECK_LT(runRecords());
  singles.expect();
}

TEST_F(PortedGroups, TakeStridesAndScalesOfTheirOwn) {
  using Scaled = Product<hipblaslt_f8_fnuz, hipblaslt_f8_fnuz, Half>;
  Experts<Scaled> fp8{{16, 8, 32, 1, true, false, 16}, {24, 5, 16, 1, true, false, 32}};
  Buffer<float> scales(4);
  std::iota(scales.host, scales.host + 4, 2);
  scales.upload();
  std::vector<GemmInputs> inputs = fp8.each(&Scaled::inputs);
  for (int group = 0; group < 2; ++group) {
    inputs[group].setScaleA(static_cast<float*>(scales.device) + group);
    inputs[group].setScaleB(static_cast<float*>(scales.device) + group + 2);
  }
  const std::vector<int64_t> ldd = fp8.each([](Scaled& p) { return p.d.ld; }), none(2);
  CHECK_LT(gemm->setProblem(fp8.each(&Shape::m), fp8.each(&Shape::n), fp8.each(&Shape::k), {1, 1},
                            fp8.each([](Scaled& p) { return p.a.ld; }),
                            fp8.each([](Scaled& p) { return p.b.ld; }), ldd, ldd, none, none, none, none,
                            {GemmEpilogue()}, inputs,
                            {HIPBLAS_OP_T, HIPBLAS_OP_N, HIP_R_8F_E4M3_FNUZ, HIP_R_8F_E4M3_FNUZ, HIP_R_16F,
                             HIP_R_16F, HIPBLAS_COMPUTE_32F}));
  EXPECT_EQ(gemm->getProblemTypes().at(0).getTypeA(), HIP_R_8F_E4M3_FNUZ);
  for (int group = 0; group < 2; ++group) fp8[group].alpha *= scales[group] * scales[group + 2];
  run(*gemm);
  EXPECT_FALSE(runsOneByOne());
  fp8.expect();
  CHECK_LT(gemm->getDefaultValueForDeviceUserArguments(records));
  CHECK_LT(runRecords());
  fp8.expect();
}

TEST_F(PortedGroups, ComeFromDescriptors) {
  for (const bool alike : {true, false}) {
    Experts<Product<>> layers{{16, 8, 32, 1, true, false, 8}, {24, 5, 16, 1, alike}};
    std::deque<Descriptors> given;
    std::vector<hipblasLtMatmulDesc_t> descs;
    std::vector<hipblasLtMatrixLayout_t> aLayouts, bLayouts, dLayouts;
    std::vector<void*> alpha, beta, a, b, c, d;
    for (auto& p : layers) {
      Descriptors& own = given.emplace_back(p);
      own.set(HIPBLASLT_MATMUL_DESC_EPILOGUE, HIPBLASLT_EPILOGUE_RELU_BIAS);
      descs.push_back(own.matmul);
      aLayouts.push_back(own.a);
      bLayouts.push_back(own.b);
      dLayouts.push_back(own.d);
      alpha.push_back(&p.alpha);
      beta.push_back(&p.beta);
      a.push_back(p.a.device);
      b.push_back(p.b.device);
      c.push_back(p.c.device);
      d.push_back(p.d.device);
    }
    EXPECT_REFUSED(gemm->setProblem(descs, alpha, a, aLayouts, b, bLayouts, beta, c,
                                    {dLayouts[0], dLayouts[0]}, d, dLayouts),
                   INVALID_VALUE, "in group 1, gemmltMatmulAlgoGetHeuristic: C is stored as 16 x 8");
    gemm.emplace(handle, descs, alpha, a, aLayouts, b, bLayouts, beta, c, dLayouts, d, dLayouts);
    given.clear();
    run(*gemm);
    EXPECT_EQ(runsOneByOne(), !alike);
    for (auto& p : layers) p.expectBiasAndRelu();
  }
}

TEST_F(PortedGroups, GetTheirSizesAndPointersFromRecords) {
  // As an engine does: all tokens in the first group, and pointers that lead nowhere.
  std::vector<GemmInputs> inputs = experts.each(&Product<>::inputs);
  for (GemmInputs& one : inputs) {
    for (const auto set : {&GemmInputs::setA, &GemmInputs::setB, &GemmInputs::setC, &GemmInputs::setD})
      (one.*set)(reinterpret_cast<void*>(UINTPTR_MAX));
  }
  CHECK_LT(gemm->setProblem(experts.each(&Shape::m), {38, 1, 1, 1}, experts.each(&Shape::k), {1, 1, 1, 1},
                            {GemmEpilogue()}, inputs));
  CHECK_LT(gemm->getDefaultValueForDeviceUserArguments(records));
  initialize(*gemm);
  for (const int64_t fewer : {0, 4}) {
    for (size_t group = 0; group < experts.size(); ++group) {
      Product<>& p = experts[group];
      p.n = std::max<int64_t>(p.n - fewer, 0);
      records[group].n = static_cast<uint32_t>(p.n);
      records[group].a = p.a.device;
      records[group].b = p.b.device;
      records[group].c = p.c.device;
      records[group].d = p.d.device;
    }
    CHECK_LT(runRecords());
    experts.expect();
  }
}

TEST_F(PortedGroups, FollowEveryOtherFieldOfARecord) {
  Experts<Product<>> layers{{16, 8, 32}, {16, 8, 32}};
  std::vector<GemmInputs> inputs = layers.each(&Product<>::inputs);
  Matrix<Half> firstAux(16, 8, {0, 0, 0});
  for (GemmInputs& one : inputs) one.setAux(firstAux.device);
  GemmEpilogue epilogue = epilogueOf(HIPBLASLT_EPILOGUE_CLAMP_AUX_BIAS_EXT);
  epilogue.setAct1(6);
  CHECK_LT(layers.setOn(*gemm, {epilogue}, inputs));
  CHECK_LT(gemm->getDefaultValueForDeviceUserArguments(records));
  initialize(*gemm);

  Product p({24, 5, 16, 2, false, false, 3});
  Matrix<Half> aux(p.m, p.n, {0, 0, 0, 2, false, false, 1});
  const Buffer<float> vector(p.m), scaleC(1), scaleD(6);
  p.alpha = 1;
  p.beta = 3;
  const auto narrow = [](int64_t value) { return static_cast<uint32_t>(value); };
  records[1] = {24,
                5,
                2,
                16,
                p.d.device,
                p.c.device,
                p.a.device,
                p.b.device,
                narrow(p.d.ld),
                narrow(p.d.stride),
                0,
                0,
                narrow(p.a.ld),
                narrow(p.a.stride),
                narrow(p.b.ld),
                narrow(p.b.stride),
                {},
                {},
                nullptr,
                nullptr,
                scaleC.device,
                scaleD.device,
                vector.device,
                p.bias.device,
                records[1].biasType,
                0,
                aux.device,
                narrow(aux.ld),
                narrow(aux.stride),
                -9,
                20,
                records[1].activationType};
  std::memcpy(records[1].alpha, &p.alpha, sizeof p.alpha);
  std::memcpy(records[1].beta, &p.beta, sizeof p.beta);
  CHECK_LT(runRecords());
  layers[0].expect([&](float product, float added, int64_t row, int64_t) {
    return std::clamp(product + added + layers[0].bias[row], 0.0F, 6.0F);
  });
  layers[1].expectUntouched();
  // With strides of 0, all columns share the first of C.
  const auto before = [&](float product, int64_t row) {
    return vector[row] * product + 3 * scaleC[0] * p.c[row] + p.bias[row];
  };
  p.expect([&](float product, float, int64_t row, int64_t) {
    return std::clamp(before(product, row), -9.0F, 20.0F) * scaleD[0];
  });
  aux.download(stream);
  for (int64_t row = 0; row < p.m; ++row) ASSERT_EQ(aux.at(row, 4, 1), before(p.sum(row, 4, 1), row)) << row;
}

TEST_F(PortedGroups, RefuseWhatTheyCannotDoAndSayWhy) {
  EXPECT_REFUSED(gemm->setProblem({}, {}, {}, {}, {}, {}), INVALID_VALUE, "no groups");
  EXPECT_REFUSED(experts.setOn(*gemm, {}), INVALID_VALUE, "no epilogue");
  EXPECT_REFUSED(experts.setOn(*gemm, {{}}, {{}}), INVALID_VALUE,
                 "4 groups, but one of the vectors has a size of 1");
  EXPECT_REFUSED(gemm->getDefaultValueForDeviceUserArguments(records), INVALID_VALUE, "a size of 1");
  CHECK_LT(gemm->setProblem({1 << 16}, {1 << 16}, {8}, {1}, {GemmEpilogue()}, {experts[1].inputs()}));
  EXPECT_REFUSED(gemm->getDefaultValueForDeviceUserArguments(records), NOT_SUPPORTED, "4294967296, but");

  CHECK_LT(experts.setOn(*gemm));
  EXPECT_REFUSED(gemm->getDefaultValueForDeviceUserArguments(nullptr), INVALID_VALUE, "hostUserArgs is null");
  hipblaslt_ext::GemmTuning tuning;
  tuning.setSplitK(2);
  EXPECT_REFUSED(gemm->initialize(allAlgos(GemmType::HIPBLASLT_GROUPED_GEMM)[0].algo, tuning, nullptr),
                 NOT_SUPPORTED, "splitK is 2");
  EXPECT_REFUSED(runRecords(), INVALID_VALUE, "initialize has not succeeded");
  initialize(*gemm);
  EXPECT_REFUSED(gemm->run(static_cast<void*>(nullptr), stream), INVALID_VALUE, "deviceUserArgs is null");
  const auto changed = [&](const auto& change) {
    EXPECT_EQ(gemm->getDefaultValueForDeviceUserArguments(records), HIPBLAS_STATUS_SUCCESS);
    change(records[2]);
    return runRecords();
  };
  void* some = experts[2].bias.device;
  EXPECT_REFUSED(changed([](UserArguments& r) { r.activationType = 5; }), NOT_SUPPORTED,
                 "group 2, activationType is 5");
  EXPECT_REFUSED(changed([&](UserArguments& r) { r.bias = some; }), NOT_SUPPORTED, "bias is set");
  EXPECT_REFUSED(changed([&](UserArguments& r) { r.e = some; }), NOT_SUPPORTED, "e is set");
  EXPECT_REFUSED(changed([&](UserArguments& r) { r.scaleAlphaVec = some; }), NOT_SUPPORTED,
                 "alpha must be 1");
  EXPECT_REFUSED(changed([](UserArguments& r) { r.strideD1 = 15; }), INVALID_VALUE,
                 "group 2, the leading dimension of D is 15");
  CHECK_LT(experts.setOn(*gemm, {epilogueOf(HIPBLASLT_EPILOGUE_BIAS)}));
  initialize(*gemm);
  EXPECT_REFUSED(changed([](UserArguments& r) { r.biasType = 0; }), NOT_SUPPORTED, "biasType is 0");
  for (auto& p : experts) p.expectUntouched();
}

TEST_F(PortedGroups, CanBeCapturedButNotWithRecords) {
  CHECK_LT(experts.setOn(*gemm));
  initialize(*gemm);
  hipGraph_t graph = nullptr;
  CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  if (!onHost()) EXPECT_REFUSED(gemm->run(onDevice.device, stream), NOT_SUPPORTED, "being captured");
  CHECK_LT(gemm->run(stream));
  CHECK_HIP(hipStreamEndCapture(stream, &graph));
  hipGraphExec_t executable = nullptr;
  CHECK_HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  CHECK_HIP(hipGraphLaunch(executable, stream));
  experts.expect();
}

}  // namespace
