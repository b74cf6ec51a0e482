// Written for hipblaslt_ext's Gemm, in the manner of its samples and of the tuners that use it. It is
// compiled only after the manual's rename.
#include <set>

#include "extension.hpp"

namespace {

TEST_F(PortedExt, RunsAPackedBatchAgainAndAgain) {
  Product p({40, 24, 32, 3});
  auto gemm = make();
  CHECK_LT(gemm.setProblem(p.m, p.n, p.k, p.batch, {}, p.inputs()));
  EXPECT_EQ(gemm.getGemmCount(), 1U);
  EXPECT_EQ(gemmType2String(gemm.getGemmType()), "gemm");
  initialize(gemm);
  hipblaslt_ext::Gemm moved = std::move(gemm);
  hipEvent_t start = nullptr, stop = nullptr;
  for (hipEvent_t* event : {&start, &stop}) CHECK_HIP(hipEventCreate(event));
  for (int i = 0; i < 2; ++i) {
    CHECK_LT(moved.run(stream, start, stop));
    p.expect();
  }
  float milliseconds = 0;
  CHECK_HIP(hipEventElapsedTime(&milliseconds, start, stop));  // It fails unless both were recorded.
  for (hipEvent_t event : {start, stop}) CHECK_HIP(hipEventDestroy(event));
}

TEST_F(PortedExt, TakesStridesAndAProblemType) {
  Product<hipblasLtBfloat16, hipblasLtBfloat16, float> p({24, 20, 40, 2, true, true, 3});
  hipblaslt_ext::GemmProblemType type(HIPBLAS_OP_T, HIPBLAS_OP_T, HIP_R_16BF, HIP_R_16BF, HIP_R_32F,
                                      HIP_R_32F, HIPBLAS_COMPUTE_32F);
  auto gemm = make();
  const auto set = [&] {
    return gemm.setProblem(p.m, p.n, p.k, p.batch, p.a.ld, p.b.ld, p.c.ld, p.d.ld, p.a.stride, p.b.stride,
                           p.c.stride, p.d.stride, epilogueOf(HIPBLASLT_EPILOGUE_RELU_BIAS), p.inputs(),
                           type);
  };
  CHECK_LT(set());
  run(gemm);
  p.expectBiasAndRelu();

  // The shorter form keeps that type.
  Product<hipblasLtBfloat16, hipblasLtBfloat16, float> packed({24, 20, 40, 2, true, true});
  CHECK_LT(gemm.setProblem(packed.m, packed.n, packed.k, packed.batch, {}, packed.inputs()));
  run(gemm);
  packed.expect();

  type.setOrderA(HIPBLASLT_ORDER_ROW);
  EXPECT_REFUSED(set(), NOT_SUPPORTED, "ORDER_ROW");
}

TEST_F(PortedExt, ReadsAlphaAndBetaInTheComputeType) {
  const Shape shape{16, 8, 16};
  Product<double, double, double, double> doubles(shape);
  run(make(HIP_R_64F, HIPBLAS_COMPUTE_64F), doubles, {}, doubles.inputs());
  doubles.expect();
  Product<Half, Half, Half, Half> halves(shape);
  run(make(HIP_R_16F, HIPBLAS_COMPUTE_16F), halves, {}, halves.inputs());
  halves.expect();
  Product<int8_t, int8_t, int32_t, int32_t> whole(shape);
  run(hipblaslt_ext::Gemm(handle, HIPBLAS_OP_N, HIPBLAS_OP_N, HIP_R_8I, HIP_R_8I, HIP_R_32I, HIP_R_32I,
                          HIPBLAS_COMPUTE_32I),
      whole, {}, whole.inputs());
  whole.expect();
}

TEST_F(PortedExt, AnAlphaVectorReplacesAlpha) {
  Product p({40, 8, 16});
  const Buffer<float> vector(p.m);
  GemmInputs inputs = p.inputs();
  inputs.setScaleAlphaVec(vector.device);
  run(make(), p, {}, inputs);
  p.alpha = 1;
  p.expect([&](float product, float added, int64_t row, int64_t) { return vector[row] * product + added; });
}

TEST_F(PortedExt, ClampsAndWritesAuxWithItsOwnTypeAndStrides) {
  Product p({24, 8, 16, 2});
  Matrix<float> aux(p.m, p.n, {0, 0, 0, p.batch, false, false, 5});
  const Buffer<float> bias(p.m), scaleAux(1);
  GemmEpilogue epilogue = epilogueOf(HIPBLASLT_EPILOGUE_CLAMP_AUX_BIAS_EXT);
  epilogue.setAct0(-7);
  epilogue.setAct1(11);
  epilogue.setBiasDataType(HIP_R_32F);
  epilogue.setAuxDataType(HIP_R_32F);
  epilogue.setAuxLeadingDimension(static_cast<int>(aux.ld));
  epilogue.setAuxBatchStride(static_cast<int>(aux.stride));
  GemmInputs inputs = p.inputs();
  inputs.setBias(bias.device);
  inputs.setAux(aux.device);
  inputs.setScaleAux(scaleAux.device);
  run(make(), p, epilogue, inputs);
  p.expect([&](float product, float added, int64_t row, int64_t) {
    return std::clamp(product + added + bias[row], -7.0F, 11.0F);
  });
  aux.download(stream);
  for (int64_t row = 0; row < p.m; ++row)
    ASSERT_EQ(aux.at(row, 7, 1), (2 * p.sum(row, 7, 1) - p.c.at(row, 7, 1) + bias[row]) * scaleAux[0]) << row;
}

TEST_F(PortedExt, ScalesFp8AndFindsTheAmax) {
  Product<hipblaslt_f8_fnuz, hipblaslt_f8_fnuz, float> p({24, 16, 32, 1, true});
  const Buffer<float> ofRows(p.m), ofColumns(p.n), ofC(1), ofD(6);
  Buffer<float> amax(1);
  GemmEpilogue epilogue;
  epilogue.setScalingAType(HIPBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
  epilogue.setScalingBType(HIPBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
  GemmInputs inputs = p.inputs();
  inputs.setScaleA(ofRows.device);
  inputs.setScaleB(ofColumns.device);
  inputs.setScaleC(ofC.device);
  inputs.setScaleD(ofD.device);
  inputs.setAmaxD(amax.device);
  run(hipblaslt_ext::Gemm(handle, HIPBLAS_OP_T, HIPBLAS_OP_N, HIP_R_8F_E4M3_FNUZ, HIP_R_8F_E4M3_FNUZ,
                          HIP_R_32F, HIP_R_32F, HIPBLAS_COMPUTE_32F),
      p, epilogue, inputs);
  float largest = 0;
  p.expect([&](float product, float added, int64_t row, int64_t column) {
    const float value = ofRows[row] * ofColumns[column] * product + ofC[0] * added;
    largest = std::max(largest, std::abs(value));
    return value * ofD[0];
  });
  amax.download(stream);
  EXPECT_EQ(amax[0], largest);
}

TEST_F(PortedExt, KeepsItsOwnCopyOfDescriptorsAndFactors) {
  Product p({24, 16, 32, 1, true, false, 8});
  std::optional<Descriptors> given(std::in_place, p), copy(std::in_place, Product({1, 1, 1}));
  given->set(HIPBLASLT_MATMUL_DESC_EPILOGUE, HIPBLASLT_EPILOGUE_RELU_BIAS);
  CHECK_LT(hipblaslt_ext::copyMatmul(given->matmul, copy->matmul));
  float alpha = p.alpha, beta = p.beta;
  hipblaslt_ext::Gemm gemm(handle, copy->matmul, &alpha, p.a.device, given->a, p.b.device, given->b, &beta,
                           p.c.device, given->d, p.d.device, given->d);
  alpha = beta = 99;
  copy->set(HIPBLASLT_MATMUL_DESC_EPILOGUE, HIPBLASLT_EPILOGUE_DEFAULT);
  given.reset();
  copy.reset();
  EXPECT_EQ(gemm.getProblemTypes().getOpA(), HIPBLAS_OP_T);
  EXPECT_EQ(gemm.getProblemTypes().getTypeCompute(), HIPBLAS_COMPUTE_32F);
  run(gemm);
  p.expectBiasAndRelu();
}

TEST_F(PortedExt, ATunerRunsEveryAlgoThatIsSupported) {
  Product p({32, 16, 64});
  auto gemm = make();
  CHECK_LT(gemm.setProblem(p.m, p.n, p.k, 1, {}, p.inputs()));
  std::set<std::string> names;
  for (auto& candidate : allAlgos(GemmType::HIPBLASLT_GEMM)) {
    size_t bytes = 0;
    if (gemm.isAlgoSupported(candidate.algo, bytes) != HIPBLAS_STATUS_SUCCESS) continue;
    CHECK_LT(gemm.initialize(candidate.algo, workspaceOf(bytes)));
    CHECK_LT(gemm.run(stream));
    p.expect();
    EXPECT_EQ(gemm.getSolutionName(), hipblaslt_ext::getSolutionNameFromAlgo(handle, candidate.algo));
    EXPECT_EQ(gemm.getKernelName(), hipblaslt_ext::getKernelNameFromAlgo(handle, candidate.algo));
    EXPECT_NE(gemm.getKernelName(), "");
    names.insert(gemm.getSolutionName());
  }
  Results ranked;
  CHECK_LT(gemm.algoGetHeuristic(INT32_MAX, preference, ranked));
  for (auto& offer : ranked)
    EXPECT_TRUE(names.count(hipblaslt_ext::getSolutionNameFromAlgo(handle, offer.algo)));
}

TEST_F(PortedExt, ATunerSavesIndicesAndUsesThemWithTheCApi) {
  Product p({32, 16, 64});
  const Descriptors given(p);
  std::vector<int> saved;
  size_t most = 0;
  for (auto& candidate : allAlgos(GemmType::HIPBLASLT_GEMM)) {
    size_t bytes = 0;
    if (hipblaslt_ext::matmulIsAlgoSupported(handle, given.matmul, &p.alpha, given.a, given.b, &p.beta,
                                             given.d, given.d, candidate.algo,
                                             bytes) != HIPBLAS_STATUS_SUCCESS)
      continue;
    saved.push_back(hipblaslt_ext::getIndexFromAlgo(candidate.algo));
    most = std::max(most, bytes);
  }
  ASSERT_FALSE(saved.empty());
  std::vector<int> wanted{INT32_MAX, saved.back(), -1};
  Results loaded(1);
  CHECK_LT(hipblaslt_ext::getAlgosFromIndex(handle, wanted, loaded));
  ASSERT_EQ(loaded.size(), 1U);
  EXPECT_EQ(hipblaslt_ext::getIndexFromAlgo(loaded[0].algo), saved.back());
  CHECK_LT(hipblasLtMatmul(handle, given.matmul, &p.alpha, p.a.device, given.a, p.b.device, given.b, &p.beta,
                           p.c.device, given.d, p.d.device, given.d, &loaded[0].algo, workspaceOf(most), most,
                           stream));
  p.expect();
  EXPECT_EQ(hipblaslt_ext::matmulIsTuned(handle, given.matmul, given.a, given.b, given.d, given.d), 0);
  EXPECT_EQ(hipblaslt_ext::matmulIsTuned(handle, given.matmul, given.b, given.a, given.d, given.d), -1);

  size_t bytes = 0;
  EXPECT_REFUSED(hipblaslt_ext::matmulIsAlgoSupported(
                     handle, given.matmul, &p.alpha, given.a, given.b, &p.beta, given.d, given.d,
                     allAlgos(GemmType::HIPBLASLT_GEMM, HIP_R_32F)[0].algo, bytes),
                 NOT_SUPPORTED, "cannot run");
  wanted = {INT32_MAX};
  EXPECT_REFUSED(hipblaslt_ext::getAlgosFromIndex(handle, wanted, loaded), INVALID_VALUE, "no such solution");
  EXPECT_TRUE(loaded.empty());
}

TEST_F(PortedExt, CountingUpFromZeroFindsEverySolution) {
  std::set<int> seen;
  std::vector<int> indices(100);
  Results found;
  for (int first = 0;; first += 100) {
    std::iota(indices.begin(), indices.end(), first);
    if (hipblaslt_ext::getAlgosFromIndex(handle, indices, found) == HIPBLAS_STATUS_INVALID_VALUE) break;
    for (auto& result : found) ASSERT_TRUE(seen.insert(hipblaslt_ext::getIndexFromAlgo(result.algo)).second);
  }
  for (const GemmType kind : {GemmType::HIPBLASLT_GEMM, GemmType::HIPBLASLT_GROUPED_GEMM})
    for (auto& result : allAlgos(kind)) EXPECT_TRUE(seen.count(hipblaslt_ext::getIndexFromAlgo(result.algo)));
}

TEST_F(PortedExt, SplitsKOnAGpuAndTakesOnlyTheWorkspaceThatItKnowsOf) {
  Product p({32, 16, 8192});
  auto gemm = make(), other = make();
  for (auto* one : {&gemm, &other}) CHECK_LT(one->setProblem(p.m, p.n, p.k, 1, {}, p.inputs()));
  hipblaslt_ext::GemmTuning tuning;
  tuning.setSplitK(4);
  size_t bytes = 0;
  Results all = allAlgos(GemmType::HIPBLASLT_GEMM);
  const auto splits = std::find_if(all.begin(), all.end(), [&](auto& candidate) {
    return gemm.isAlgoSupported(candidate.algo, tuning, bytes) == HIPBLAS_STATUS_SUCCESS && bytes != 0;
  });
  ASSERT_EQ(splits == all.end(), onHost());
  if (onHost()) return;
  CHECK_LT(gemm.initialize(splits->algo, tuning, workspaceOf(bytes)));
  CHECK_LT(gemm.run(stream));
  p.expect();
  const Buffer<int8_t> unused(static_cast<int64_t>(bytes));
  workspaces.back().download(stream);
  EXPECT_NE(std::memcmp(workspaces.back().host, unused.host, bytes), 0);

  EXPECT_REFUSED(other.initialize(splits->algo, tuning, workspaceOf(1)), INVALID_VALUE,
                 "setMaxWorkspaceBytes");
  Results best;
  CHECK_LT(gemm.algoGetHeuristic(1, preference, best));
  ASSERT_GT(best[0].workspaceSize, 1U);
  CHECK_LT(other.initialize(best[0].algo, workspaceOf(1)));
  CHECK_LT(other.run(stream));
  p.expect();

  other.setMaxWorkspaceBytes(bytes);
  EXPECT_REFUSED(other.initialize(splits->algo, nullptr), INVALID_VALUE, "workspace is null");
  CHECK_LT(other.initialize(splits->algo, tuning, workspaceOf(bytes)));
  CHECK_LT(other.run(stream));
  p.expect();
}

TEST_F(PortedExt, AnAlgoFromItsIndexTakesTheLeastWorkspaceThatItWasOfferedWith) {
  Product p({32, 16, 8192});
  auto gemm = make();
  CHECK_LT(gemm.setProblem(p.m, p.n, p.k, 1, {}, p.inputs()));
  Results roomy, tight, saved;
  CHECK_LT(gemm.algoGetHeuristic(100, preference, roomy));
  preference.setMaxWorkspaceBytes(16);
  CHECK_LT(gemm.algoGetHeuristic(100, preference, tight));
  const int index = hipblaslt_ext::getIndexFromAlgo(roomy[0].algo);
  ASSERT_TRUE(std::any_of(tight.begin(), tight.end(),
                          [&](auto& offer) { return hipblaslt_ext::getIndexFromAlgo(offer.algo) == index; }));
  CHECK_LT(hipblaslt_ext::getAlgosFromIndex(handle, {index}, saved));
  CHECK_LT(gemm.initialize(saved[0].algo, workspaceOf(16)));
  CHECK_LT(gemm.run(stream));
  p.expect();
}

TEST_F(PortedExt, SaysHowMuchWorkspaceAnAlgoThatRepacksNeeds) {
  Product p({33, 17, 65});
  auto gemm = make(), other = make();
  for (auto* one : {&gemm, &other}) CHECK_LT(one->setProblem(p.m, p.n, p.k, 1, {}, p.inputs()));
  int refused = 0;
  for (auto& candidate : allAlgos(GemmType::HIPBLASLT_GEMM)) {
    size_t bytes = 0;
    if (gemm.isAlgoSupported(candidate.algo, bytes) != HIPBLAS_STATUS_SUCCESS) continue;
    if (other.initialize(candidate.algo, workspaceOf(1)) == HIPBLAS_STATUS_SUCCESS) continue;
    EXPECT_PRED_FORMAT2(testing::IsSubstring,
                        "needs " + std::to_string(bytes) + " bytes of workspace, but only 0",
                        gemmltGetLastError());
    if (++refused > 1) continue;
    CHECK_LT(gemm.initialize(candidate.algo, workspaceOf(bytes)));
    CHECK_LT(gemm.run(stream));
    p.expect();
  }
  EXPECT_EQ(refused == 0, onHost());
}

TEST_F(PortedExt, RefusesWhatItCannotDoAndSaysWhy) {
  Product p({16, 8, 16});
  auto gemm = make();
  Results best;
  EXPECT_REFUSED(gemm.algoGetHeuristic(1, preference, best), INVALID_VALUE, "setProblem has not been called");
  CHECK_LT(gemm.setProblem(p.m, p.n, p.k, 1, {}, p.inputs()));
  EXPECT_REFUSED(gemm.algoGetHeuristic(0, preference, best), INVALID_VALUE, "requestedAlgoCount is 0");
  CHECK_LT(gemm.algoGetHeuristic(1, preference, best));
  hipblaslt_ext::GemmTuning tuning;
  tuning.setWgm(4);
  size_t bytes = 0;
  EXPECT_REFUSED(gemm.isAlgoSupported(best[0].algo, tuning, bytes), NOT_SUPPORTED, "wgm is 4");

  // No failure may leave an earlier launch in place.
  initialize(gemm);
  EXPECT_REFUSED(gemm.initialize(best[0].algo, tuning, nullptr), NOT_SUPPORTED, "wgm is 4");
  EXPECT_REFUSED(gemm.run(stream), INVALID_VALUE, "initialize has not succeeded");
  initialize(gemm);
  CHECK_LT(gemm.setProblem(p.m, p.n, 8, 1, {}, p.inputs()));
  EXPECT_REFUSED(gemm.run(stream), INVALID_VALUE, "initialize has not succeeded");
  EXPECT_EQ(gemm.getSolutionName(), "");
  initialize(gemm);
  EXPECT_REFUSED(gemm.setProblem(p.m, -8, p.k, 1, {}, p.inputs()), INVALID_VALUE, "are 16, -8, 16 and 1");
  EXPECT_REFUSED(gemm.run(stream), INVALID_VALUE, "are 16, -8, 16 and 1");
  EXPECT_REFUSED(gemm.setProblem(p.m, p.n, p.k, 1, {}, {}), INVALID_VALUE, "alpha is null");
  EXPECT_REFUSED(make(HIP_C_32F).setProblem(p.m, p.n, p.k, 1, {}, p.inputs()), NOT_SUPPORTED, "C_32F");
  p.expectUntouched();
}

TEST_F(PortedExt, AUniformOrderRulesOutAnotherSplit) {
  Product p({32, 16, 1024});
  auto gemm = make();
  CHECK_LT(gemm.setProblem(p.m, p.n, p.k, 1, {}, p.inputs()));
  const auto splitsInThree = [&] {
    Results offers;
    EXPECT_EQ(gemm.algoGetHeuristic(100, preference, offers), HIPBLAS_STATUS_SUCCESS);
    hipblaslt_ext::GemmTuning tuning;
    tuning.setSplitK(3);
    size_t bytes = 0;
    return std::any_of(offers.begin(), offers.end(), [&](auto& offer) {
      return gemm.isAlgoSupported(offer.algo, tuning, bytes) == HIPBLAS_STATUS_SUCCESS;
    });
  };
  preference.setUniformSummationOrder(true);
  EXPECT_FALSE(splitsInThree());
  run(gemm);
  p.expect();
  preference.setUniformSummationOrder(false);
  EXPECT_EQ(splitsInThree(), !onHost());
}

}  // namespace
