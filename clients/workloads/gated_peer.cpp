// What a gate is held against: cuBLASLt's matmul into the workspace, and then one elementwise kernel.
#include "clients/workloads/lt_peer.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

constexpr uint32_t kThreads = 128;
constexpr uint32_t kElementsOfThread = 8;

// A thread loads 16 bytes of gates and 16 of up values, and stores 16. The driver compiles it, so that the
// bench needs no toolkit.
std::string swigluKernel(DataType type) {
  std::string words;
  for (int word = 0; word < 4; ++word) {
    words += fmt::format("mov.b32 {{h0, h1}}, g{0}; mov.b32 {{h2, h3}}, u{0};\n", word);
    for (int half = 0; half < 2; ++half) {
      words += fmt::format(
          "cvt.f32.{0} x, h{1}; cvt.f32.{0} y, h{2}; mul.f32 s, x, 0fBFB8AA3B; ex2.approx.ftz.f32 s, s;\n"
          "add.f32 s, s, 1.0; rcp.approx.ftz.f32 s, s; mul.f32 s, s, x; mul.f32 r{1}, s, y;\n",
          type == DataType::f16 ? "f16" : "bf16", half, half + 2);
    }
    words += fmt::format("cvt.rn.{}x2.f32 g{}, r1, r0;\n", type == DataType::f16 ? "f16" : "bf16", word);
  }
  return fmt::format(R"(.version 8.0
.target sm_80
.address_size 64
.visible .entry swiglu(.param .u64 from, .param .u64 to, .param .u32 chunks, .param .u32 count) {{
  .reg .pred past; .reg .b16 h<4>; .reg .b32 g<4>, u<4>, i, j, n; .reg .f32 x, y, s, r<2>; .reg .b64 p, q;
  mov.u32 i, %ctaid.x; mov.u32 j, %tid.x; mad.lo.u32 i, i, {}, j;
  ld.param.u32 n, [count]; setp.ge.u32 past, i, n; @past ret;
  ld.param.u32 n, [chunks]; div.u32 j, i, n; mad.lo.u32 j, j, n, i;
  ld.param.u64 p, [from]; mad.wide.u32 p, j, 16, p; mad.wide.u32 q, n, 16, p;
  ld.global.nc.v4.b32 {{g0, g1, g2, g3}}, [p]; ld.global.nc.v4.b32 {{u0, u1, u2, u3}}, [q];
  {}
  ld.param.u64 p, [to]; mad.wide.u32 p, i, 16, p; st.global.v4.b32 [p], {{g0, g1, g2, g3}};
}})",
                     kThreads, words);
}

class Cublaslt final : public LtPeer {
 public:
  explicit Cublaslt(const Rig& rig) : LtPeer("cublaslt", rig), driver_(openPeerLibrary({"libcuda.so.1"})) {}

  std::vector<Contender> contenders(Workload& workload, int count) const override {
    const Problem& p = workload.request().matmul.problem;
    if (!p.gated()) return LtPeer::contenders(workload, count);
    const int64_t chunks = p.rowsOfD() / kElementsOfThread;
    if (p.activation != Activation::swiglu || p.interleavedGate || bytesOf(p.types.output) != 2 ||
        p.d.ld != chunks * kElementsOfThread || p.batch != 1 || p.scaleD || p.amax ||
        chunks * p.n > kMaxInt32 || workload.request().matmul.offsets.d != 0) {
      fail(kUnsupported,
           "the kernel behind cuBLASLt is SwiGLU of halves, into one packed 16-bit D with rows in eights");
    }
    MatmulCase product = workload.request().matmul;
    product.problem.activation = Activation::none;
    product.problem.c = product.problem.d = {p.m, 0};
    const size_t between = roundUp(product.d().bytes(), 1024);

    OpaqueFunction* function = kernelFor(p.types.output);
    return contendersFor(
        workload, product, count, between, [=, this, &workload](size_t copy, const Call& multiply) {
          MatmulMemory memory = workload.memory(copy);
          std::byte* to = memory.d;
          memory.c = memory.d = memory.workspace.data();
          memory.workspace = memory.workspace.subspan(between);
          multiply(memory);
          std::array sizes{static_cast<uint32_t>(chunks), static_cast<uint32_t>(chunks * p.n)};
          std::array<void*, 4> parameters{static_cast<void*>(&memory.d), static_cast<void*>(&to), &sizes[0],
                                          &sizes[1]};
          callPeer(driver_, "cuLaunchKernel", function, ceilDiv(sizes[1], kThreads), 1U, 1U, kThreads, 1U, 1U,
                   0U, workload.rig().queue.stream(), parameters.data(), nullptr);
        });
  }

 private:
  struct OpaqueModule;
  struct OpaqueFunction;

  // Its module lasts as long as the context.
  OpaqueFunction* kernelFor(DataType type) const {
    OpaqueFunction*& function = kernels_[type];
    if (function != nullptr) return function;
    OpaqueModule* module = nullptr;
    callPeer(driver_, "cuModuleLoadData", &module, swigluKernel(type).c_str());
    callPeer(driver_, "cuModuleGetFunction", &function, module, "swiglu");
    return function;
  }

  SharedLibrary driver_;
  mutable std::map<DataType, OpaqueFunction*> kernels_;
};

}  // namespace

std::unique_ptr<Peer> openCublaslt(Rig& rig) { return std::make_unique<Cublaslt>(rig); }

}  // namespace gemmlt::clients
