// cuBLAS's cublasGemmGroupedBatchedEx, loaded at run time to be compared with.
#include "clients/workloads/operations.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

using Cublas = struct OpaqueCublas*;

// What cuBLAS takes in host memory, for the groups that have a D.
struct Arrays {
  std::vector<int> transA, transB, m, n, k, lda, ldb, ldd, ones;
  std::vector<float> alpha, beta;

  explicit Arrays(std::span<const MatmulCase> groups) {
    const auto add = [](std::vector<int>& array, int64_t value) {
      if (value > kMaxInt32) fail(kUnsupported, "cuBLAS takes sizes below 2^31");
      array.push_back(static_cast<int>(value));
    };
    for (const MatmulCase& group : groups) {
      const Problem& p = group.problem;
      add(transA, p.layout.a == Transpose::yes ? LtNumbers::kCublaslt.opT : LtNumbers::kCublaslt.opN);
      add(transB, p.layout.b == Transpose::yes ? LtNumbers::kCublaslt.opT : LtNumbers::kCublaslt.opN);
      add(m, p.m);
      add(n, p.n);
      add(k, p.k);
      add(lda, p.a.ld);
      add(ldb, p.b.ld);
      add(ldd, p.d.ld);
      add(ones, 1);
      alpha.push_back(static_cast<float>(group.alpha));
      beta.push_back(static_cast<float>(group.beta));
    }
  }
};

// For each copy of the operands, the arrays of A, B and D, in device memory.
Buffer pointersOf(const Workload& workload, std::span<const MatmulCase> groups) {
  std::vector<const std::byte*> pointers;
  for (size_t copy = 0; copy < workload.copies(); ++copy) {
    const MatmulMemory memory = workload.memory(copy);
    for (const Part part : {Part::a, Part::b, Part::d}) {
      for (const MatmulCase& group : groups) {
        const Storage storage = group.storage(part);
        pointers.push_back(memory[part] + bytesFor(storage.type, storage.first));
      }
    }
  }
  const auto bytes = std::as_bytes(std::span(pointers));
  Buffer buffer = workload.rig().runtime.allocate(bytes.size());
  workload.rig().queue.upload(buffer.get(), bytes);
  return buffer;
}

class GroupedCublas : public Peer {
 public:
  explicit GroupedCublas(const Rig& rig) : library_(openPeerLibrary({"libcublas.so.13", "libcublas.so.12"})) {
    Cublas handle = nullptr;
    callPeer(library_, "cublasCreate_v2", &handle);
    handle_ = {handle, static_cast<int (*)(Cublas)>(library_["cublasDestroy_v2"])};
    callPeer(library_, "cublasSetStream_v2", handle, rig.queue.stream());
    callPeer(library_, "cublasGetVersion_v2", handle, &version_);
  }

  std::string title() const override { return fmt::format("cuBLAS {} grouped", version_); }

  std::vector<Contender> contenders(Workload& workload, int /*count*/) const override {
    const MatmulCase& matmul = workload.request().matmul;
    const Problem& p = matmul.problem;
    if (p.bias != Bias::none || p.activation != Activation::none || p.scaleA != Scale::none ||
        p.scaleB != Scale::none || (matmul.beta != 0 && !workload.request().cEqualsD)) {
      fail(kUnsupported, "{} has no bias, activation or scale, and its C is its D", title());
    }
    if (p.scaleC || p.scaleD || p.alphaPerBatch || p.betaPerBatch || p.gathers || p.swizzledA || p.swizzledB)
      fail(kUnsupported, "{} has no scale of C or D, scalars on the device, gather or swizzle", title());
    std::vector<MatmulCase> groups = matmul.matmuls();
    std::erase_if(groups, [](const MatmulCase& group) { return group.d().elements() == 0; });
    callPeer(library_, "cublasSetWorkspace_v2", handle_.get(), workload.workspace().data(),
             workload.workspace().size());
    const auto launch = [this, arrays = Arrays(groups), types = p.types,
                         pointers = pointersOf(workload, groups)](size_t copy) {
      const size_t count = arrays.m.size();
      const auto array = [&](size_t position) {
        return pointers.get() + (3 * copy + position) * count * sizeof(void*);
      };
      callPeer(library_, "cublasGemmGroupedBatchedEx", handle_.get(), arrays.transA.data(),
               arrays.transB.data(), arrays.m.data(), arrays.n.data(), arrays.k.data(), arrays.alpha.data(),
               array(0), types.a, arrays.lda.data(), array(1), types.b, arrays.ldb.data(), arrays.beta.data(),
               array(2), types.output, arrays.ldd.data(), static_cast<int>(count), arrays.ones.data(),
               LtNumbers::kCublaslt.computeF32);
    };
    launch(workload.rotate());
    return {{.name = title(), .launch = launch, .accuracy = Accuracy::narrowSums}};
  }

 private:
  SharedLibrary library_;
  std::shared_ptr<OpaqueCublas> handle_;
  int version_ = 0;
};

}  // namespace

std::unique_ptr<Peer> openGroupedCublas(Rig& rig) {
  requireBackend(rig, GEMMLT_BACKEND_CUDA, "cuBLAS");
  return std::make_unique<GroupedCublas>(rig);
}

}  // namespace gemmlt::clients
